package dev.ballast.experts.changes;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Paging;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Stores and finds rearrangements. Call it in a transaction. */
@Service
public class History {
    private final RearrangementRepository changes;
    private final PlanRepository plans;
    private final Clock clock;

    History(RearrangementRepository changes, PlanRepository plans, Clock clock) {
        this.changes = changes;
        this.plans = plans;
        this.clock = clock;
    }

    /** Stores a draft as a proposal, and drops what the job's retention no longer holds. */
    public Rearrangement propose(ExpertJob job, Cause cause, Draft draft, String reason) {
        Transition proposed = new Transition(RearrangementState.PROPOSED, clock.instant(), reason);
        Rearrangement change = changes.save(new Rearrangement(job, cause, draft, proposed));
        plans.save(new RearrangementPlan(change.id(), draft));
        changes.deleteAllButNewest(
                job.name(),
                job.settings().history(),
                requireNonNullElse(job.liveChange(), 0L),
                requireNonNullElse(job.latestChange(), 0L));
        return change;
    }

    /** Replaces what was foreseen by what an engine that plans for itself really did. */
    public void revise(Rearrangement change, Draft actual) {
        change.revise(actual.figures());
        plans.save(new RearrangementPlan(change.id(), actual));
    }

    public Rearrangement get(ExpertJob job, long id) {
        return changes.findById(id)
                .filter(change -> change.belongsTo(job))
                .orElseThrow(() -> Refusal.notFound(
                        "job '%s' has no rearrangement %d; it keeps its last %d",
                        job.name(), id, job.settings().history()));
    }

    public Optional<Rearrangement> find(@Nullable Long id) {
        return id == null ? Optional.empty() : changes.findById(id);
    }

    public Optional<Rearrangement> inFlight(ExpertJob job) {
        return find(job.changeInFlight());
    }

    public Draft draftOf(ExpertJob job, Rearrangement change) {
        return plans.findById(change.id()).orElseThrow(job.scope()::undeclared).read(job.settings(), change);
    }

    List<Rearrangement> page(ExpertJob job, Paging paging) {
        return changes.findByJobAndIdLessThanOrderByIdDesc(job.name(), paging.beforeId(), paging.fetch());
    }
}
