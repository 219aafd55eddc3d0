package dev.ballast.platform.admission;

import java.util.concurrent.atomic.AtomicLong;

/** Divides the heap among requests that wait, their bodies, and the objects that those become. */
public final class HeapBudget {
    /** Nearly all of it is Tomcat's buffers. */
    private static final long BYTES_PER_REQUEST = 80_000;

    private static final long BYTES_PER_TLS_REQUEST = 160_000;
    private static final long BYTES_FOR_THE_REST = 128 << 20;
    private static final long LARGE_BODY_BYTES = 1 << 20;

    private final long capacity;
    private final long perRequest;
    private final AtomicLong waiting = new AtomicLong();
    private final Quota bodies = new Quota(() -> spare() / 4);
    private final Quota objects = new Quota(() -> spare() / 2);

    public HeapBudget(long heapBytes, boolean tls) {
        this.capacity = Math.max(heapBytes - BYTES_FOR_THE_REST, heapBytes / 4);
        this.perRequest = tls ? BYTES_PER_TLS_REQUEST : BYTES_PER_REQUEST;
    }

    /** Takes room for a long poll, if that leaves some for other requests. */
    public boolean holdPoll() {
        return hold(capacity / 16);
    }

    /** Takes room for a request that waits for its body or its turn. */
    boolean holdRequest() {
        return hold(0);
    }

    /** Ends either kind of hold. */
    public void release() {
        waiting.decrementAndGet();
        bodies.serveQueues();
        objects.serveQueues();
    }

    /** How many requests could wait in an idle server. */
    long mostRequests() {
        return capacity / perRequest;
    }

    /** The most that one body may become. */
    long mostObjectBytes() {
        return capacity / 8 * 5;
    }

    /** A large body can take minutes to arrive, so it does not count against the share of its lane's small ones. */
    Quota.Claim claimForBody(String lane, long bytes) {
        return bodies.claim(bytes > LARGE_BODY_BYTES ? "large " + lane : lane, clamp(bytes, capacity / 4));
    }

    Quota.Claim claimForObjects(String lane, long bytes) {
        return objects.claim(lane, clamp(bytes, capacity / 2));
    }

    /** A claim of three eighths is granted only while three quarters are free, so the largest run one at a time. */
    private static long clamp(long bytes, long quota) {
        return Math.max(1, Math.min(bytes, quota / 8 * 3));
    }

    private boolean hold(long reserve) {
        waiting.incrementAndGet();
        if (spare() - bodies.used() - objects.used() >= reserve) {
            return true;
        }
        waiting.decrementAndGet();
        return false;
    }

    private long spare() {
        return capacity - waiting.get() * perRequest;
    }
}
