package dev.ballast.platform.security;

import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.web.Problems;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextImpl;
import org.springframework.web.filter.OncePerRequestFilter;

/** Makes the caller known to the rest of the request. It refuses nobody: the rules do. */
final class CallerFilter extends OncePerRequestFilter {
    private final Callers callers;
    private final Problems problems;

    CallerFilter(Callers callers, Problems problems) {
        this.callers = callers;
        this.problems = problems;
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        try {
            callers.identify(request)
                    .map(caller -> new SecurityContextImpl(caller.authentication()))
                    .ifPresent(SecurityContextHolder::setContext);
            chain.doFilter(request, response);
        } catch (RuntimeException failure) {
            if (!StoreFaults.isOutage(failure) || response.isCommitted()) {
                throw failure;
            }
            // Not a 401, at which a trainer with a good token would give up.
            problems.send(failure, response);
        }
    }
}
