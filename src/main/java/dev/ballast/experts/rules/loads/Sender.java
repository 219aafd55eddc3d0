package dev.ballast.experts.rules.loads;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnation;
import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.Table;
import org.jspecify.annotations.Nullable;

/** What is remembered of one rank's process, to tell a retry from a restart. Rank -1 sends the summed reports. */
public record Sender(int rank, Incarnations incarnations, SeenSequences sequences) {
    /** The last reading of a sender's cumulative counters, for one layer or, as layer -1, for the whole model. */
    public record Reading(int layer, long[][] counts) {}

    static Sender of(ExpertJob job, int rank) {
        return job.table(Sender.class)
                .find(rank)
                .orElseGet(() -> new Sender(rank, Incarnations.NONE, new SeenSequences()));
    }

    /** Notes which process speaks for a rank. It refuses, and changes nothing, if that process was superseded. */
    public static Incarnation identify(ExpertJob job, int rank, @Nullable String claim) {
        Sender sender = of(job, rank);
        Incarnation verdict = sender.judge(claim);
        if (verdict == Incarnation.FIRST) {
            job.table(Sender.class).put(rank, new Sender(rank, sender.incarnations.after(claim), sender.sequences));
        } else if (verdict == Incarnation.NEW) {
            job.table(Sender.class).put(rank, new Sender(rank, sender.incarnations.after(claim), new SeenSequences()));
            Table<Reading> readings = job.table(Reading.class, rank);
            readings.all().forEach(reading -> readings.remove(reading.layer()));
            if (rank != LoadReport.ALL) {
                job.effects().event("RANK_RESTARTED", "Rank %d came back as '%s'".formatted(rank, claim));
            }
        }
        return verdict;
    }

    Incarnation judge(@Nullable String claim) {
        return incarnations.judge(claim, rank == LoadReport.ALL ? "the sender" : "rank " + rank);
    }
}
