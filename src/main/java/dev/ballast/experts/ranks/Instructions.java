package dev.ballast.experts.ranks;

import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.ranks.Instruction.Action;
import dev.ballast.platform.Scope;
import dev.ballast.platform.waiting.Topic;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Works out a rank's instruction from what is stored. Call it in a transaction. */
@Component
class Instructions {
    private static final int CHANGES_CACHED = 8;

    private final ExpertJobs jobs;
    private final History history;
    private final AckRepository acks;
    private final LayerInstructions byLayer;

    /** By rearrangement. Ids are never used twice, and a plan that ranks stage does not change. */
    private final Map<Long, Assignments> cache = new LinkedHashMap<>();

    Instructions(ExpertJobs jobs, History history, AckRepository acks, LayerInstructions byLayer) {
        this.byLayer = byLayer;
        this.jobs = jobs;
        this.history = history;
        this.acks = acks;
    }

    static Topic topic(Scope scope, int rank) {
        return new Topic(scope, "rank " + rank);
    }

    Instruction next(ExpertJob job, int rank, @Nullable Long heldVersion) {
        if (job.settings().delivery().goesByLayer()) {
            return byLayer.next(job, rank);
        }
        // A committed change comes first, even after its deadline: the next one starts from its placement.
        Rearrangement live = history.find(job.liveChange()).orElse(null);
        if (live != null && phaseOf(live, rank) == Phase.STAGED) {
            return new Instruction(live.id(), Action.SWITCH, live.targetVersion(), live.atStep(), List.of());
        }
        if (heldVersion != null && heldVersion != job.liveVersion()) {
            return restore(job, rank);
        }
        Rearrangement latest = history.find(job.latestChange()).orElse(null);
        if (latest == null
                || job.settings().delivery() != Delivery.RANKS
                || !latest.participants().get(rank)) {
            return bare(job, null, Action.NONE);
        }
        Phase phase = phaseOf(latest, rank);
        return switch (latest.state()) {
            case STAGING ->
                phase == null
                        ? new Instruction(
                                latest.id(),
                                Action.STAGE,
                                latest.targetVersion(),
                                null,
                                assignments(job, latest).of(rank))
                        : bare(job, latest, Action.NONE);
            case FAILED, CANCELLED -> bare(job, latest, phase == Phase.ABORTED ? Action.NONE : Action.ABORT);
            default -> bare(job, latest, Action.NONE);
        };
    }

    /** The rank's whole live placement, from the ranks that are known to hold it. */
    Instruction restore(ExpertJob job, int rank) {
        Set<Integer> behind = history.find(job.liveChange()).stream()
                .flatMap(change -> acks.allOf(change.id()).stream())
                .filter(ack -> ack.phase() == Phase.STAGED || ack.phase() == Phase.FAILED)
                .map(RankAck::rank)
                .collect(Collectors.toSet());
        Assignments whole =
                Assignments.restoring(job.settings(), jobs.live(job), rank, other -> !behind.contains(other));
        return new Instruction(null, Action.NONE, job.liveVersion(), null, whole.of(rank));
    }

    private @Nullable Phase phaseOf(Rearrangement change, int rank) {
        return acks.of(change, rank).map(RankAck::phase).orElse(null);
    }

    private static Instruction bare(ExpertJob job, @Nullable Rearrangement change, Action action) {
        return new Instruction(change == null ? null : change.id(), action, job.liveVersion(), null, List.of());
    }

    private synchronized Assignments assignments(ExpertJob job, Rearrangement change) {
        Assignments found = cache.computeIfAbsent(
                change.id(), id -> Assignments.ofChange(job.settings(), history.draftOf(job, change)));
        if (cache.size() > CHANGES_CACHED) {
            cache.remove(cache.keySet().iterator().next());
        }
        return found;
    }
}
