package dev.ballast.platform.security;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Problems;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.core.AuthenticationException;
import org.springframework.security.web.AuthenticationEntryPoint;
import org.springframework.security.web.access.AccessDeniedHandler;
import org.springframework.security.web.firewall.RequestRejectedException;
import org.springframework.security.web.firewall.RequestRejectedHandler;
import org.springframework.stereotype.Component;

/** Tells a refused caller what to send instead, and takes a browser to the sign-in page. */
@Component
class Denials implements AuthenticationEntryPoint, AccessDeniedHandler, RequestRejectedHandler {
    private final Problems problems;

    Denials(Problems problems) {
        this.problems = problems;
    }

    static Refusal unknownToken() {
        return new Refusal(
                Refusal.Kind.UNAUTHENTICATED, "the token is unknown or was revoked; ask the operator for a new one");
    }

    @Override
    public void commence(HttpServletRequest request, HttpServletResponse response, AuthenticationException cause)
            throws IOException {
        String path = request.getServletPath();
        if (request.getHeader("HX-Request") != null) {
            // htmx would follow a redirect and put the whole sign-in page inside the present one.
            response.setHeader("HX-Redirect", SignInController.pageFor(request.getHeader("HX-Current-URL"), true));
        } else if (path.equals("/") || path.equals("/console") || path.startsWith("/console/")) {
            response.setStatus(HttpStatus.SEE_OTHER.value());
            String query = request.getQueryString() == null ? "" : "?" + request.getQueryString();
            response.setHeader(HttpHeaders.LOCATION, SignInController.pageFor(request.getRequestURI() + query, false));
            return;
        }
        response.setHeader(HttpHeaders.WWW_AUTHENTICATE, "Bearer realm=\"Ballast\"");
        problems.send(
                Callers.bearerToken(request).isPresent()
                        ? unknownToken()
                        : new Refusal(
                                Refusal.Kind.UNAUTHENTICATED,
                                "this server needs a token; send it as 'Authorization: Bearer TOKEN'"),
                response);
    }

    @Override
    public void handle(HttpServletRequest request, HttpServletResponse response, AccessDeniedException cause)
            throws IOException {
        problems.send(
                new Refusal(
                        Refusal.Kind.FORBIDDEN,
                        "%s may not %s %.300s; send the operator token",
                        Caller.current().orElseThrow(),
                        request.getMethod(),
                        request.getRequestURI()),
                response);
    }

    @Override
    public void handle(HttpServletRequest request, HttpServletResponse response, RequestRejectedException cause)
            throws IOException {
        problems.send(Refusal.malformed("%.300s", cause.getMessage()), response);
    }
}
