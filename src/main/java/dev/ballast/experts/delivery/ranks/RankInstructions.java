package dev.ballast.experts.delivery.ranks;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ranks.Assignments;
import dev.ballast.experts.rules.ranks.Holdings;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Works out a rank's instruction from what is stored. */
final class RankInstructions {
    private static final int REARRANGEMENTS_CACHED = 8;

    /** Ids are never used twice, and a plan that ranks stage does not change. */
    private record Key(long rearrangement, BitSet behind) {}

    private final Cache<Key, Assignments> cache = Caffeine.newBuilder()
            .maximumSize(REARRANGEMENTS_CACHED)
            .executor(Runnable::run)
            .build();

    Instruction next(ExpertJob job, int rank, @Nullable Long heldVersion) {
        // A committed rearrangement comes first, even after its deadline: the next one starts from its placement.
        if (job.holdings().switching().contains(rank)) {
            Rearrangement live = job.liveRearrangement().orElseThrow();
            return new Instruction(
                    live.id(), Instruction.Action.SWITCH, live.targetVersion(), live.atStep(), null, List.of());
        }
        if (heldVersion != null && heldVersion != job.liveVersion()) {
            return wholePlacement(job, rank);
        }
        Rearrangement latest = job.latestRearrangement()
                .filter(found -> found.participants().contains(rank))
                .orElse(null);
        if (latest != null && !latest.state().isCommitted()) {
            Phase phase = RankAck.phaseOf(job, latest, rank);
            if (latest.state() == RearrangementState.STAGING) {
                return phase == null
                        ? stage(job, latest, rank)
                        : Instruction.bare(latest.id(), Instruction.Action.NONE, job.liveVersion());
            }
            if (phase != Phase.ABORTED) {
                return Instruction.bare(latest.id(), Instruction.Action.ABORT, job.liveVersion());
            }
        }
        Holdings holdings = job.holdings();
        boolean lacksPlacement = heldVersion == null
                && (holdings.failed().contains(rank) || holdings.restarted().contains(rank));
        return lacksPlacement
                ? wholePlacement(job, rank)
                : Instruction.bare(latest == null ? null : latest.id(), Instruction.Action.NONE, job.liveVersion());
    }

    static Instruction wholePlacement(ExpertJob job, int rank) {
        return Assignments.wholePlacement(job, rank, other -> !job.holdings().isBehind(other));
    }

    static Assignments assignments(ExpertJob job, Rearrangement rearrangement, BitSet behind) {
        return Assignments.of(job.planOf(rearrangement), job.settings().moeLayers(), rank -> !behind.get(rank));
    }

    /** The participants that should hold the live placement and do not. */
    static BitSet behindNow(ExpertJob job, Rearrangement rearrangement) {
        BitSet behind = new BitSet();
        job.holdings()
                .behind()
                .filter(job.rankSet()::isAlive)
                .filter(rearrangement.participants()::contains)
                .forEach(behind::set);
        return behind;
    }

    private Instruction stage(ExpertJob job, Rearrangement staging, int rank) {
        Rearrangement.Participants participants = staging.participants();
        BitSet behind = (BitSet) participants.behind().clone();
        // This adds a rank only to a rearrangement of format version 1, which noted none.
        behind.or(behindNow(job, staging));
        Assignments assignments = cache.get(new Key(staging.id(), behind), key -> assignments(job, staging, behind));
        boolean whole = behind.get(rank) || !job.rankSet().isAlive(rank);
        return new Instruction(
                staging.id(),
                Instruction.Action.STAGE,
                staging.targetVersion(),
                null,
                participants.attempt(),
                assignments.forRank(rank, whole));
    }
}
