package dev.ballast.job;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.OncePerRequestFilter;

/** Brings the jobs' gauges up to date before Prometheus reads them. */
@Component
class ScrapeFilter extends OncePerRequestFilter {
    private final JobMeters meters;

    ScrapeFilter(JobMeters meters) {
        this.meters = meters;
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        if (request.getRequestURI().endsWith("/actuator/prometheus")) {
            meters.refresh();
        }
        chain.doFilter(request, response);
    }
}
