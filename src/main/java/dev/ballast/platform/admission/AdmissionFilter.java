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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;

/**
 * Comes before all other filters, on both ports. A long poll passes twice, because writing its reply to a client that
 * has stopped reading holds a thread too.
 */
@SuppressWarnings("serial")
final class AdmissionFilter extends HttpFilter {
    /** A job's feature, or else the first part of the path that tells routes apart. */
    private static final Pattern LANE = Pattern.compile("(/api/v1|/console)?(/jobs/[^/]+(/[^/]+)?|/[^/]*)");

    private static final int LARGEST_FORM_BYTES = 8192;

    private final Queues queues;
    private final HeapBudget heap;
    private final long largestBody;
    private final Problems problems;
    private final MeterRegistry meters;

    AdmissionFilter(Queues queues, HeapBudget heap, long largestBody, Problems problems, MeterRegistry meters) {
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
                suspended.proceed(chain);
            } else if (isProbeOrScrape(request) || hasFailed(request)) {
                chain.doFilter(request, response);
            } else {
                admissionOf(request, response).proceed(chain);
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
        if (isConsoleForm(request)) {
            return new Admission(request, response, "forms", null, queues, heap);
        }
        Upload upload = request.getDispatcherType() == DispatcherType.REQUEST && hasBody(request)
                ? new Upload(request, BodyLimit.of(request.getServletPath(), largestBody), largestBody)
                : null;
        return new Admission(request, response, laneOf(request), upload, queues, heap);
    }

    /** Reads and heartbeats take no lock, so they do not queue behind writes that wait for one. */
    private static String laneOf(HttpServletRequest request) {
        String path = request.getServletPath();
        Matcher lane = LANE.matcher(path);
        boolean lockFree = request.getMethod().equals("GET") || path.endsWith("/heartbeat");
        return (lockFree ? "read " : "write ") + (lane.lookingAt() ? lane.group() : "");
    }

    private static boolean isProbeOrScrape(HttpServletRequest request) {
        return request.getServletPath().startsWith("/actuator/")
                && request.getMethod().equals("GET");
    }

    /** The last dispatch of a poll whose client hung up. Tomcat would never resume it. */
    private static boolean hasFailed(HttpServletRequest request) {
        return request.getAttribute(RequestDispatcher.ERROR_EXCEPTION) != null;
    }

    /** Tomcat reads a form itself, by blocking, so all of them share one lane. */
    private static boolean isConsoleForm(HttpServletRequest request) {
        return !request.getServletPath().startsWith("/api/")
                && StringUtils.startsWithIgnoreCase(
                        request.getContentType(), MediaType.APPLICATION_FORM_URLENCODED_VALUE)
                && request.getContentLengthLong() > 0
                && request.getContentLengthLong() <= LARGEST_FORM_BYTES;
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
