package dev.ballast.roster.paddle.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.security.TokenSource;
import dev.ballast.platform.web.Problems;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpHeaders;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.filter.OncePerRequestFilter;
import org.springframework.web.util.UriUtils;

/** Takes every request on the Paddle port ahead of all other filters, so that none reaches the API, a log or a metric. */
@Component
@Order(Ordered.HIGHEST_PRECEDENCE)
class PaddleFilter extends OncePerRequestFilter implements TokenSource {
    private static final Logger LOG = LoggerFactory.getLogger(PaddleFilter.class);
    private static final Duration BETWEEN_WARNINGS = Duration.ofSeconds(10);

    private final PaddlePort port;
    private final PaddleRoutes routes;
    private final Problems problems;
    private final Clock clock;
    private final AtomicLong quietUntil = new AtomicLong();

    PaddleFilter(PaddlePort port, PaddleRoutes routes, Problems problems, Clock clock) {
        this.port = port;
        this.routes = routes;
        this.problems = problems;
        this.clock = clock;
    }

    @Override
    public Optional<String> tokenOf(HttpServletRequest request) {
        return shouldNotFilter(request)
                ? Optional.empty()
                : Optional.ofNullable(pathOf(request).token());
    }

    /** Tomcat has refused a path that cannot be decoded. */
    private static PaddlePath pathOf(HttpServletRequest request) {
        return PaddlePath.parse(UriUtils.decode(request.getRequestURI(), UTF_8));
    }

    @Override
    protected boolean shouldNotFilter(HttpServletRequest request) {
        return request.getLocalPort() != port.port();
    }

    /** Tomcat's own errors on this port must not reach the error page, which repeats the path. */
    @Override
    protected boolean shouldNotFilterErrorDispatch() {
        return false;
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException {
        if (request.getDispatcherType() == DispatcherType.ERROR) {
            return;
        }
        PaddlePath path = pathOf(request);
        DeferredResult<PaddleRoutes.Answer> reply;
        try {
            refuseBrowsers(request);
            reply = routes.serve(path, request);
        } catch (RuntimeException failure) {
            warn(request, path, failure);
            problems.send(failure, response);
            return;
        }
        if (reply.hasResult()) {
            send(requireNonNull(reply.getResult()), response);
            return;
        }
        AsyncContext held = request.startAsync();
        held.setTimeout(0);
        reply.setResultHandler(result -> held.start(() -> sendHeld(requireNonNull(result), held)));
    }

    /** Without a token, only this keeps a web page from driving the port. */
    private static void refuseBrowsers(HttpServletRequest request) {
        String agent = requireNonNullElse(request.getHeader(HttpHeaders.USER_AGENT), "");
        if (request.getHeader(HttpHeaders.ORIGIN) != null
                || request.getHeader("Sec-Fetch-Site") != null
                || agent.startsWith("Mozilla/")) {
            throw new Refusal(
                    Refusal.Kind.FORBIDDEN,
                    "this port serves Paddle's clients and no browser; the console is on the main port");
        }
    }

    /** Paddle's clients retry without showing why, so the log is where their user can look. */
    private void warn(HttpServletRequest request, PaddlePath path, RuntimeException failure) {
        long now = clock.millis();
        long quiet = quietUntil.get();
        if (failure instanceof Refusal refusal
                && refusal.kind() != Refusal.Kind.UNAVAILABLE
                && now >= quiet
                && quietUntil.compareAndSet(quiet, now + BETWEEN_WARNINGS.toMillis())) {
            LOG.warn(
                    "The Paddle port refused {}: {}",
                    request.getRemoteAddr(),
                    Words.printable(path + ": " + refusal.getMessage()));
        }
    }

    private void sendHeld(Object result, AsyncContext held) {
        try {
            send(result, (HttpServletResponse) held.getResponse());
        } catch (IOException hungUp) {
            LOG.debug("A Gloo rank hung up", hungUp);
        } finally {
            held.complete();
        }
    }

    private void send(Object result, HttpServletResponse response) throws IOException {
        if (result instanceof PaddleRoutes.Answer answer) {
            byte[] content = answer.content().orElse(new byte[0]);
            response.setStatus(
                    answer.content().isPresent() ? HttpServletResponse.SC_OK : HttpServletResponse.SC_NOT_FOUND);
            response.setContentType(answer.type());
            response.setContentLength(content.length);
            response.getOutputStream().write(content);
        } else {
            problems.send((Throwable) result, response);
        }
    }
}
