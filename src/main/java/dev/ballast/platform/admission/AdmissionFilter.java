package dev.ballast.platform.admission;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Problems;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import org.springframework.http.HttpHeaders;

/**
 * Comes before all other filters, on both ports. A long poll passes twice, because writing its reply to a client that
 * has stopped reading holds a thread too.
 */
@SuppressWarnings("serial")
final class AdmissionFilter extends HttpFilter {
    private final Lanes lanes;
    private final Queues queues;
    private final HeapBudget heap;
    private final long largestBody;
    private final Problems problems;
    private final MeterRegistry meters;

    AdmissionFilter(
            Lanes lanes, Queues queues, HeapBudget heap, long largestBody, Problems problems, MeterRegistry meters) {
        this.lanes = lanes;
        this.queues = queues;
        this.heap = heap;
        this.largestBody = largestBody;
        this.problems = problems;
        this.meters = meters;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        try {
            if (request.getAttribute(Admission.SUSPENDED) instanceof Admission suspended) {
                suspended.proceed(chain, problems);
            } else if (isProbeOrScrape(request) || hasFailed(request)) {
                chain.doFilter(request, response);
            } else {
                admissionOf(request, response).proceed(chain, problems);
            }
        } catch (Refusal refusal) {
            count(refusal);
            problems.send(refusal, response);
        }
    }

    /** Under the name and labels that Spring gives the requests that get further, so that one alert sees both. */
    private void count(Refusal refusal) {
        Tags tags = Tags.of("error", "none", "exception", "none", "method", "UNKNOWN", "uri", "UNKNOWN")
                .and(
                        "outcome",
                        "CLIENT_ERROR",
                        "status",
                        String.valueOf(refusal.kind().status()));
        meters.timer("http.server.requests", tags).record(Duration.ZERO);
    }

    private Admission admissionOf(HttpServletRequest request, HttpServletResponse response) {
        Upload upload = request.getDispatcherType() == DispatcherType.REQUEST && hasBody(request)
                ? new Upload(request, BodyLimit.of(request.getServletPath(), largestBody), largestBody)
                : null;
        return new Admission(request, response, lanes, upload, queues, heap);
    }

    private static boolean isProbeOrScrape(HttpServletRequest request) {
        return request.getServletPath().startsWith("/actuator/")
                && request.getMethod().equals("GET");
    }

    /** The last dispatch of a poll whose client hung up. Tomcat would never resume it. */
    private static boolean hasFailed(HttpServletRequest request) {
        return request.getAttribute(RequestDispatcher.ERROR_EXCEPTION) != null;
    }

    private static boolean hasBody(HttpServletRequest request) {
        long stated = request.getContentLengthLong();
        // HTTP/2 sends a body of unstated length with no header that says so.
        return stated > 0
                || request.getHeader(HttpHeaders.TRANSFER_ENCODING) != null
                || (stated < 0
                        && !request.getProtocol().startsWith("HTTP/1")
                        && request.getMethod().startsWith("P"));
    }
}
