package dev.ballast.experts.rules.loads;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Incarnation;
import dev.ballast.experts.rules.Incarnations;
import dev.ballast.experts.rules.Table;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is remembered of one rank's process, to tell a retry from a restart. Rank -1 sends the summed reports. */
public record Sender(int rank, Incarnations incarnations, SeenSequences sequences) {
    /** The last reading of a sender's cumulative counters, for one layer or, as layer -1, for the whole model. */
    public record Reading(int layer, long[][] counts) {}

    /** The senders of neighbouring ranks. They are stored together, as a row for each would cost more than its report. */
    public record Block(List<Sender> senders) {
        private static final int RANKS = 32;

        static long numberOf(int rank) {
            return Math.floorDiv(rank, RANKS);
        }
    }

    public static Sender of(ExpertJob job, int rank) {
        for (Sender sender : neighbours(job, rank)) {
            if (sender.rank == rank) {
                return sender;
            }
        }
        return new Sender(rank, Incarnations.NONE, new SeenSequences());
    }

    void save(ExpertJob job) {
        List<Sender> senders = new ArrayList<>(neighbours(job, rank));
        senders.removeIf(sender -> sender.rank == rank);
        senders.add(this);
        job.table(Block.class).put(Block.numberOf(rank), new Block(senders));
    }

    private static List<Sender> neighbours(ExpertJob job, int rank) {
        return job.table(Block.class)
                .find(Block.numberOf(rank))
                .map(Block::senders)
                .orElse(List.of());
    }

    /** Notes which process speaks for a rank. It refuses, and changes nothing, if that process was superseded. */
    public static Incarnation identify(ExpertJob job, int rank, @Nullable String claim) {
        Sender sender = of(job, rank);
        Incarnation verdict = sender.judge(claim);
        if (verdict == Incarnation.FIRST) {
            new Sender(rank, sender.incarnations.after(claim), sender.sequences).save(job);
        } else if (verdict == Incarnation.NEW) {
            new Sender(rank, sender.incarnations.after(claim), new SeenSequences()).save(job);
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
