package dev.ballast.platform.security;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Problems;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpHeaders;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.OncePerRequestFilter;

/**
 * Keeps other web pages in a user's browser from driving Ballast. Programs send none of the headers that give such a
 * request away. The Paddle port's filter comes first, and refuses every browser.
 */
@Component
@Order(Ordered.HIGHEST_PRECEDENCE + 1)
class BrowserGuard extends OncePerRequestFilter {
    private static final Pattern PORT = Pattern.compile(":\\d*$");
    private static final Pattern LOOPBACK =
            Pattern.compile("(.+\\.)?localhost|127(\\.\\d{1,3}){3}|\\[(::|(0:){7})1]", Pattern.CASE_INSENSITIVE);

    private final SecurityProperties settings;
    private final Problems problems;

    BrowserGuard(SecurityProperties settings, Problems problems) {
        this.settings = settings;
        this.problems = problems;
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        String host = request.getHeader(HttpHeaders.HOST);
        if (host != null && !answersTo(host)) {
            problems.send(
                    new Refusal(
                            Refusal.Kind.FORBIDDEN,
                            "the Host is '%.200s', which a server without a token does not answer to; call it as"
                                    + " localhost, or add the name to ballast.security.allowed-hosts",
                            host),
                    response);
        } else if (isFromAnotherPage(request, host)) {
            problems.send(
                    new Refusal(
                            Refusal.Kind.FORBIDDEN,
                            "the request comes from a page of %.200s; only Ballast's own pages may call it from a browser",
                            requireNonNullElse(request.getHeader(HttpHeaders.ORIGIN), "another origin")),
                    response);
        } else {
            chain.doFilter(request, response);
        }
    }

    /** A page whose own name was made to resolve to this machine is same-origin, and only its Host tells. */
    private boolean answersTo(String host) {
        if (!settings.isOpen()
                || (settings.allowAnonymous() && settings.allowedHosts().isEmpty())) {
            return true;
        }
        String name = PORT.matcher(host).replaceFirst("");
        return LOOPBACK.matcher(name).matches()
                || settings.allowedHosts().stream().anyMatch(name::equalsIgnoreCase);
    }

    /** Browsers send Sec-Fetch-Site only over TLS and to loopback, and Origin with every write. */
    private static boolean isFromAnotherPage(HttpServletRequest request, @Nullable String host) {
        String site = request.getHeader("Sec-Fetch-Site");
        if (site != null) {
            boolean followsLink =
                    request.getMethod().equals("GET") && "document".equals(request.getHeader("Sec-Fetch-Dest"));
            return !site.equals("same-origin") && !site.equals("none") && !followsLink;
        }
        String origin = request.getHeader(HttpHeaders.ORIGIN);
        return origin != null
                && !origin.equalsIgnoreCase("http://" + host)
                && !origin.equalsIgnoreCase("https://" + host);
    }
}
