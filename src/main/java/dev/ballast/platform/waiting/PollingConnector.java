package dev.ballast.platform.waiting;

import java.time.Duration;
import org.apache.coyote.http11.Http11NioProtocol;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.stereotype.Component;

/** Fits Tomcat's connector to holding many polls, and to answering them all before it stops. */
@Component
class PollingConnector implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {
    /** A held poll keeps all of its request's buffers, which by default come to 80 KB. This saves 30 KB of them. */
    private static final int BUFFER_BYTES = 2048;

    private static final Duration LAST_REPLIES = Duration.ofSeconds(2);

    @Override
    public void customize(TomcatServletWebServerFactory factory) {
        factory.setProtocol(Protocol.class.getName());
    }

    /** Public, as Tomcat makes it by name. */
    public static final class Protocol extends Http11NioProtocol {
        public Protocol() {
            getEndpoint().getSocketProperties().setAppReadBufSize(BUFFER_BYTES);
        }

        /** Of the reply's buffer, ahead of the socket's. */
        @Override
        public int getDesiredBufferSize() {
            return BUFFER_BYTES;
        }

        /** Spring's graceful shutdown overlooks a poll that is being dispatched, and a reply that is being flushed. */
        @Override
        public void stop() throws Exception {
            long deadline = System.nanoTime() + LAST_REPLIES.toNanos();
            while (getExecutor() instanceof ThreadPoolExecutor workers
                    && workers.getSubmittedCount() > 0
                    && System.nanoTime() < deadline) {
                Thread.sleep(10);
            }
            super.stop();
        }
    }
}
