package dev.ballast.platform.admission;

import dev.ballast.platform.Refusal;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * Collects a body as it arrives, without holding a thread. One that is refused is still read and thrown away, because
 * many clients look at no reply until they have sent everything.
 */
final class Upload {
    /** Room that is claimed at first for a body that does not state its length. */
    private static final int UNSTATED_BYTES = 4 << 20;

    private static final int FIRST_BUFFER_BYTES = 16 << 10;

    /** A sender that falls silent meets Tomcat's timeout. One that trickles meets these. */
    private static final int GRACE_SECONDS = 30;

    private static final int LEAST_BYTES_PER_SECOND = 32 << 10;

    private final HttpServletRequest request;
    private final BodyLimit limit;
    private final long mostDiscarded;
    private final long stated;
    private byte[] bytes = new byte[0];
    private long received;
    private boolean ended;
    private @Nullable Refusal refusal;

    Upload(HttpServletRequest request, BodyLimit limit, long mostDiscarded) {
        this.request = request;
        this.limit = limit;
        this.mostDiscarded = mostDiscarded;
        this.stated = request.getContentLengthLong();
        if (stated > limit.bytes()) {
            refuse(limit.refusal());
            ended = stated > mostDiscarded;
        }
    }

    long expectedBytes() {
        return stated < 0 ? Math.min(UNSTATED_BYTES, limit.bytes()) : stated;
    }

    /** Such a body claims no room: a request that waits is charged for more than that. */
    boolean isSmall() {
        return stated >= 0 && stated <= FIRST_BUFFER_BYTES;
    }

    long heldBytes() {
        return bytes.length;
    }

    BodyLimit limit() {
        return limit;
    }

    boolean hasEnded() {
        return ended;
    }

    boolean isRefused() {
        return refusal != null;
    }

    void refuse(Refusal why) {
        refusal = why;
        bytes = new byte[0];
    }

    void throwIfRefused() {
        if (refusal != null) {
            throw refusal;
        }
    }

    /** Takes what came with the headers, which for a small body is often all of it. */
    void readArrived() throws IOException {
        ServletInputStream in = request.getInputStream();
        while (received < stated && in.available() > 0) {
            readOnce(in, size -> true);
        }
        ended = received == stated;
    }

    /** @param mayGrow asked before a body of unstated length takes more than was expected */
    void readRest(LongPredicate mayGrow, Runnable whenEnded, Runnable whenBroken) throws IOException {
        ServletInputStream in = request.getInputStream();
        long start = System.nanoTime();
        in.setReadListener(new ReadListener() {
            @Override
            public void onDataAvailable() throws IOException {
                while (received <= mostDiscarded && !in.isFinished() && in.isReady()) {
                    readOnce(in, mayGrow);
                }
                long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
                if (received > mostDiscarded) {
                    onAllDataRead();
                } else if (!in.isFinished() && seconds > GRACE_SECONDS + received / LEAST_BYTES_PER_SECOND) {
                    throw new SocketTimeoutException("the body arrives too slowly");
                }
            }

            @Override
            public void onAllDataRead() {
                if (!ended) {
                    ended = true;
                    whenEnded.run();
                }
            }

            @Override
            public void onError(Throwable failure) {
                whenBroken.run();
            }
        });
    }

    /** Hands over the bytes. */
    Body toBody() throws IOException {
        byte[] sent = bytes;
        bytes = new byte[0];
        return new Body(sent, (int) received, request.getHeader(HttpHeaders.CONTENT_ENCODING), limit);
    }

    private void readOnce(ServletInputStream in, LongPredicate mayGrow) throws IOException {
        if (refusal == null && received == bytes.length) {
            // One byte past the limit shows that a body of unstated length is over it.
            long size = Math.min(Math.max(2 * received, FIRST_BUFFER_BYTES), stated < 0 ? limit.bytes() + 1 : stated);
            if (size <= expectedBytes() || mayGrow.test(size)) {
                bytes = Arrays.copyOf(bytes, Math.toIntExact(size));
            } else {
                refuse(Refusal.tooMany("the server has no memory free for this body; send it again shortly"));
            }
        }
        int count = refusal == null
                ? in.read(bytes, (int) received, bytes.length - (int) received)
                : in.read(new byte[FIRST_BUFFER_BYTES]);
        received += Math.max(count, 0);
        if (refusal == null && received > limit.bytes()) {
            refuse(limit.refusal());
        }
    }
}
