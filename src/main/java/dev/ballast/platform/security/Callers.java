package dev.ballast.platform.security;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.Optional;
import org.springframework.http.HttpHeaders;
import org.springframework.stereotype.Component;
import org.springframework.util.StringUtils;

/** Finds out who sent a request, from its head alone. */
@Component
public class Callers {
    private static final String BEARER = "Bearer ";

    private final SecurityProperties settings;
    private final Tokens tokens;
    private final SignIns signIns;
    private final List<TokenSource> sources;

    Callers(SecurityProperties settings, Tokens tokens, SignIns signIns, List<TokenSource> sources) {
        this.settings = settings;
        this.tokens = tokens;
        this.signIns = signIns;
        this.sources = sources;
    }

    static Optional<String> bearerToken(HttpServletRequest request) {
        return Optional.ofNullable(request.getHeader(HttpHeaders.AUTHORIZATION))
                .filter(header -> StringUtils.startsWithIgnoreCase(header, BEARER))
                .map(header -> header.substring(BEARER.length()).strip());
    }

    /** From memory. That is enough to share out the server, and not to grant access. */
    public Optional<Caller> recall(HttpServletRequest request) {
        if (settings.isOpen()) {
            return Optional.of(Caller.ANONYMOUS);
        }
        return tokenOf(request).map(tokens::recall).orElseGet(() -> signIns.recall(request));
    }

    public boolean carriesToken(HttpServletRequest request) {
        return tokenOf(request).isPresent();
    }

    /** By its token, or else by the console's cookie. Throws when the database cannot say. */
    public Optional<Caller> identify(HttpServletRequest request) {
        if (settings.isOpen()) {
            return Optional.of(Caller.ANONYMOUS);
        }
        return tokenOf(request).map(tokens::identify).orElseGet(() -> signIns.identify(request));
    }

    private Optional<String> tokenOf(HttpServletRequest request) {
        return sources.stream()
                .flatMap(source -> source.tokenOf(request).stream())
                .findFirst()
                .or(() -> bearerToken(request));
    }
}
