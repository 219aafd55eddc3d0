package dev.ballast.platform.security;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Optional;

/** Finds a token that comes some other way than in a header, as on the Paddle port. */
public interface TokenSource {
    Optional<String> tokenOf(HttpServletRequest request);
}
