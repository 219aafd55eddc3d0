package dev.ballast.platform.admission;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * Shares threads or bytes among lanes. A lane may hold no more than stays free, so one that is stuck gets half, the next
 * a quarter, and there is always some left for a newcomer. No thread waits here.
 */
final class Quota {
    /** Small claims pass large ones. Those of about one size keep their order. */
    private static final Comparator<Claim> ORDER =
            Comparator.comparingInt((Claim claim) -> claim.magnitude).thenComparingLong(claim -> claim.number);

    private final LongSupplier capacity;
    private final Map<String, Lane> lanes = new HashMap<>();
    private final Set<Lane> withQueue = new LinkedHashSet<>();
    private volatile long used;
    private long claims;

    private static final class Lane {
        private final String name;
        private final NavigableSet<Claim> queue = new TreeSet<>(ORDER);
        private long held;

        Lane(String name) {
            this.name = name;
        }
    }

    /** A share that is held or waited for. */
    final class Claim {
        private final Lane lane;
        private final long number = claims++;
        private final int magnitude;
        private final CompletableFuture<Boolean> notice = new CompletableFuture<>();
        private long amount;
        private volatile boolean granted;

        private Claim(Lane lane, long amount) {
            this.lane = lane;
            this.amount = amount;
            this.magnitude = Long.SIZE - Long.numberOfLeadingZeros(amount);
        }

        boolean isGranted() {
            return granted;
        }

        /** Completes when the claim is granted. */
        CompletableFuture<Boolean> notice() {
            return notice;
        }

        /** Changes a granted amount without waiting. False if there is no room to grow. */
        boolean resize(long wanted) {
            synchronized (Quota.this) {
                long more = wanted - amount;
                if (more > 0 && more > capacity.getAsLong() - used) {
                    return false;
                }
                add(lane, more);
                amount = wanted;
            }
            serveQueues();
            return true;
        }

        /** Gives the share back, or stops waiting for it. */
        void release() {
            synchronized (Quota.this) {
                if (granted) {
                    add(lane, -amount);
                    granted = false;
                } else if (lane.queue.remove(this) && lane.queue.isEmpty()) {
                    withQueue.remove(lane);
                }
                if (lane.held == 0 && lane.queue.isEmpty()) {
                    lanes.remove(lane.name, lane);
                }
            }
            serveQueues();
        }
    }

    Quota(LongSupplier capacity) {
        this.capacity = capacity;
    }

    /** The amount is 1 or more. */
    Claim claim(String laneName, long amount) {
        Claim claim;
        synchronized (this) {
            Lane lane = lanes.computeIfAbsent(laneName, Lane::new);
            claim = new Claim(lane, amount);
            lane.queue.add(claim);
            withQueue.add(lane);
        }
        serveQueues();
        return claim;
    }

    long used() {
        return used;
    }

    /** Call it when the capacity has grown. */
    void serveQueues() {
        List<Claim> served = new ArrayList<>();
        synchronized (this) {
            withQueue.removeIf(lane -> {
                while (!lane.queue.isEmpty() && fits(lane, lane.queue.first().amount)) {
                    Claim next = lane.queue.first();
                    lane.queue.remove(next);
                    add(lane, next.amount);
                    next.granted = true;
                    served.add(next);
                }
                return lane.queue.isEmpty();
            });
        }
        served.forEach(claim -> claim.notice.complete(true));
    }

    private boolean fits(Lane lane, long amount) {
        return lane.held + amount <= capacity.getAsLong() - used - amount;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // Only written under the lock.
    private void add(Lane lane, long amount) {
        lane.held += amount;
        used += amount;
    }
}
