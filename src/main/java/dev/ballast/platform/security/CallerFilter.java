package dev.ballast.platform.security;

import dev.ballast.platform.web.Problems;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Optional;
import org.springframework.http.HttpHeaders;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextImpl;
import org.springframework.util.StringUtils;
import org.springframework.web.filter.OncePerRequestFilter;

/** Finds out who is calling, from the bearer token or else the console's cookie. It refuses nobody: the rules do. */
final class CallerFilter extends OncePerRequestFilter {
    private static final String BEARER = "Bearer ";

    private final SecurityProperties settings;
    private final Tokens tokens;
    private final SignInCookie cookie;
    private final Problems problems;

    CallerFilter(SecurityProperties settings, Tokens tokens, SignInCookie cookie, Problems problems) {
        this.settings = settings;
        this.tokens = tokens;
        this.cookie = cookie;
        this.problems = problems;
    }

    static Optional<String> bearerToken(HttpServletRequest request) {
        return Optional.ofNullable(request.getHeader(HttpHeaders.AUTHORIZATION))
                .filter(header -> StringUtils.startsWithIgnoreCase(header, BEARER))
                .map(header -> header.substring(BEARER.length()).strip());
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        try {
            identify(request)
                    .map(caller -> new SecurityContextImpl(caller.authentication()))
                    .ifPresent(SecurityContextHolder::setContext);
        } catch (RuntimeException databaseAway) {
            // Not a 401, at which a trainer with a good token would give up.
            problems.send(databaseAway, response);
            return;
        }
        chain.doFilter(request, response);
    }

    private Optional<Caller> identify(HttpServletRequest request) {
        if (settings.isOpen()) {
            return Optional.of(Caller.ANONYMOUS);
        }
        return bearerToken(request).map(tokens::identify).orElseGet(() -> cookie.identify(request));
    }
}
