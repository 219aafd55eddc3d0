package dev.ballast.experts.rules;

import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is remembered of one rank's process, to tell a retry from a restart. Rank -1 sends the summed reports.
 *
 * @param superseded its earlier incarnations, newest first
 */
public record Sender(int rank, @Nullable String incarnation, List<String> superseded, SeenSequences sequences) {
    private static final int INCARNATIONS_KEPT = 32;

    /** The last reading of a sender's cumulative counters, for one layer or, as layer -1, for the whole model. */
    public record Reading(int layer, long[][] counts) {}

    static Sender of(ExpertJob job, int rank) {
        return job.table(Sender.class)
                .find(rank)
                .orElseGet(() -> new Sender(rank, null, List.of(), new SeenSequences()));
    }

    /** Notes which process speaks for a rank. It refuses, and changes nothing, if that process was superseded. */
    public static Incarnation identify(ExpertJob job, int rank, @Nullable String claim) {
        Sender sender = of(job, rank);
        Incarnation verdict = sender.judge(claim);
        if (verdict == Incarnation.FIRST) {
            job.table(Sender.class).put(rank, new Sender(rank, claim, sender.superseded, sender.sequences));
        } else if (verdict == Incarnation.NEW) {
            List<String> earlier = Stream.concat(Stream.ofNullable(sender.incarnation), sender.superseded.stream())
                    .limit(INCARNATIONS_KEPT)
                    .toList();
            job.table(Sender.class).put(rank, new Sender(rank, claim, earlier, new SeenSequences()));
            Table<Reading> readings = job.table(Reading.class, rank);
            readings.all().forEach(reading -> readings.remove(reading.layer()));
            if (rank != LoadReport.ALL) {
                job.effects().event("RANK_RESTARTED", "Rank %d came back as '%s'".formatted(rank, claim));
            }
        }
        return verdict;
    }

    Incarnation judge(@Nullable String claim) {
        if (claim == null) {
            return incarnation == null ? Incarnation.NEVER_NAMED : Incarnation.LEFT_OUT;
        }
        if (claim.equals(incarnation)) {
            return Incarnation.SAME;
        }
        if (superseded.contains(claim)) {
            throw Refusal.conflict(
                    "incarnation '%s' of %s was superseded by '%s'; stop the older process",
                    claim, rank < 0 ? "the sender" : "rank " + rank, incarnation);
        }
        return incarnation == null ? Incarnation.FIRST : Incarnation.NEW;
    }
}
