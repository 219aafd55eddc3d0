package dev.ballast.platform.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.config.Limits;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpHeaders;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.OncePerRequestFilter;

/** Unpacks gzip bodies, and stops reading any body at the size limit. */
@Component
@Order(Ordered.HIGHEST_PRECEDENCE + 10)
class RequestBodies extends OncePerRequestFilter {
    private final long limit;
    private final Problems problems;

    RequestBodies(Limits limits, Problems problems) {
        this.limit = limits.bodySize().toBytes();
        this.problems = problems;
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        String encoding = requireNonNullElse(request.getHeader(HttpHeaders.CONTENT_ENCODING), "identity");
        boolean gzip = encoding.equalsIgnoreCase("gzip");
        if (request.getContentLengthLong() > limit) {
            problems.send(tooLarge(), response);
        } else if (!gzip && !encoding.equalsIgnoreCase("identity")) {
            problems.send(
                    new Refusal(Refusal.Kind.UNSUPPORTED, "the Content-Encoding is '%s'; send gzip or none", encoding),
                    response);
        } else {
            Body body = new Body(request, gzip);
            chain.doFilter(
                    new HttpServletRequestWrapper(request) {
                        @Override
                        public ServletInputStream getInputStream() {
                            return body;
                        }
                    },
                    response);
        }
    }

    private Refusal tooLarge() {
        return Refusal.tooLarge(
                "the body is over %d bytes, counted after gunzip; send less, or raise ballast.limits.body-size", limit);
    }

    private final class Body extends ServletInputStream {
        private final HttpServletRequest request;
        private final boolean gzip;
        private @Nullable InputStream source;
        private long bytesRead;
        private boolean finished;

        Body(HttpServletRequest request, boolean gzip) {
            this.request = request;
            this.gzip = gzip;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            int count;
            try {
                if (source == null) {
                    source = gzip ? new GZIPInputStream(request.getInputStream(), 8192) : request.getInputStream();
                }
                count = source.read(buffer, offset, length);
            } catch (ZipException | EOFException broken) {
                throw Refusal.malformed(
                        "the body is cut short%s", gzip ? " or is not gzip, as its Content-Encoding says" : "");
            }
            finished = count < 0;
            bytesRead += Math.max(count, 0);
            if (bytesRead > limit) {
                throw tooLarge();
            }
            return count;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public boolean isFinished() {
            return finished;
        }

        @Override
        public boolean isReady() {
            return true;
        }

        @Override
        public void setReadListener(ReadListener listener) {
            throw new UnsupportedOperationException("bodies are read by blocking");
        }
    }
}
