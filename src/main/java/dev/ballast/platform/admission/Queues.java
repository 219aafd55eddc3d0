package dev.ballast.platform.admission;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.config.Limits;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** Bounds the requests that wait for their body, a thread or memory, and hands out the threads. */
final class Queues {
    private static final int MOST_WITHOUT_TOKEN = 256;

    private final Limits limits;
    private final HeapBudget heap;
    private final Quota threads;
    private final Quota threadsForStrangers;
    private final Map<String, Integer> lengths = new HashMap<>();

    Queues(Limits limits, HeapBudget heap, int serverThreads) {
        this.limits = limits;
        this.heap = heap;
        int eighth = Math.max(1, serverThreads / 8);
        this.threadsForStrangers = new Quota(() -> Math.max(4, eighth / 2));
        // The rest are for probes, and for putting requests in these queues.
        this.threads = new Quota(() -> Math.max(2, serverThreads - eighth));
    }

    Quota.Claim claimThread(String lane) {
        boolean stranger = lane.equals(Lanes.NO_TOKEN) || lane.equals(Lanes.NEW_TOKEN);
        return (stranger ? threadsForStrangers : threads).claim(lane, 1);
    }

    /** Refuses with 429 if the lane's queue or the heap is full. */
    synchronized void join(String lane) {
        int length = lengths.getOrDefault(lane, 0);
        if (lane.equals(Lanes.NO_TOKEN) && length >= Math.min(MOST_WITHOUT_TOKEN, heap.mostRequests() / 16)) {
            throw Refusal.tooMany("%d requests without a valid token are waiting; send one that has a token", length);
        }
        if (length >= limits.queue()) {
            throw Refusal.tooMany(
                    "%d requests like this one are waiting; send it again shortly, or raise ballast.limits.queue",
                    length);
        }
        if (length >= heap.mostRequests() * 7 / 8 || !heap.holdRequest()) {
            throw Refusal.tooMany("the server's heap holds no more waiting requests; send this again shortly");
        }
        lengths.put(lane, length + 1);
    }

    void leave(String lane) {
        synchronized (this) {
            lengths.computeIfPresent(lane, (name, length) -> length == 1 ? null : length - 1);
        }
        heap.release();
    }

    synchronized int waiting() {
        return lengths.values().stream().mapToInt(Integer::intValue).sum();
    }

    Duration patience() {
        return limits.queueTime();
    }

    Refusal waitedTooLong(String forWhat) {
        return Refusal.tooMany(
                "the request waited %s for %s, as its job or the server is busy; send it again shortly",
                Durations.format(patience()), forWhat);
    }
}
