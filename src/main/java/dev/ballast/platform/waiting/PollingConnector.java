package dev.ballast.platform.waiting;

import java.io.IOException;
import java.time.Duration;
import org.apache.coyote.Adapter;
import org.apache.coyote.Processor;
import org.apache.coyote.http11.Http11NioProtocol;
import org.apache.coyote.http11.Http11Processor;
import org.apache.tomcat.util.net.SocketEvent;
import org.apache.tomcat.util.net.SocketWrapperBase;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.stereotype.Component;

/** Fits Tomcat's connector to holding many polls, to letting go of those that hung up, and to answering them all before it stops. */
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

        @Override
        protected Processor createProcessor() {
            return new HangUpWatcher(this, getAdapter());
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

    /** Tomcat does not read from a connection while its request is held, and so would not see it close. */
    private static final class HangUpWatcher extends Http11Processor {
        private static final long CHECK_EVERY_MILLIS = 5_000;

        private long nextCheck;

        HangUpWatcher(Protocol protocol, Adapter adapter) {
            super(protocol, adapter);
        }

        /** Tomcat calls this once a second for each request that is held. */
        @Override
        public void timeoutAsync(long now) {
            super.timeoutAsync(now);
            SocketWrapperBase<?> socket = getSocketWrapper();
            if (now < nextCheck || socket == null || !socket.getLock().tryLock()) {
                return;
            }
            try {
                nextCheck = now + CHECK_EVERY_MILLIS;
                if (socket.equals(getSocketWrapper()) && isAsync() && isRequestBodyFullyRead()) {
                    // It reads into the socket's buffer without blocking, and throws at the end of the stream.
                    socket.isReadyForRead();
                }
            } catch (IOException hungUp) {
                socket.setError(hungUp);
                socket.processSocket(SocketEvent.ERROR, true);
            } finally {
                socket.getLock().unlock();
            }
        }
    }
}
