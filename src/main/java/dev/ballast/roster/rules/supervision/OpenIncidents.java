package dev.ballast.roster.rules.supervision;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The incidents that still cost time, and what has been charged to those of the latest generation.
 *
 * @param count how many the job has had
 * @param within those inside the latest generation, oldest first
 * @param restart the one that ended a generation, which pays for the start of the next
 * @param stalledSeconds by cause, how long training has stood still inside the latest generation
 * @param earlySeconds the part of that which came before its first step
 * @param chargedUntil when the last of that time ended
 * @param slowedSeconds what has been charged to its stragglers
 */
public record OpenIncidents(
        long count,
        List<Incident> within,
        @Nullable Incident restart,
        Map<Cause, Double> stalledSeconds,
        double earlySeconds,
        Instant chargedUntil,
        double slowedSeconds) {
    static final OpenIncidents NONE = new OpenIncidents(0, List.of(), null, Map.of(), 0, Instant.EPOCH, 0);

    /** Whether training stands still for one of them. */
    public boolean stalled() {
        return within.stream().anyMatch(Incident::stalls);
    }
}
