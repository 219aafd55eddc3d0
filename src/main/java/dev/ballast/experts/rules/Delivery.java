package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Proposals;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.ranks.Assignments;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How a job's plans reach its engine. The shared rules decide what is to happen and leave the rest to this interface,
 * so none of them asks which {@link DeliveryMode} a job has. A delivery moves its rearrangements on through {@link Lifecycle}.
 */
public interface Delivery {
    /** The ranks that a rearrangement's present phase waits for, and when it stops waiting. */
    record Waiting(List<Integer> ranks, Optional<Instant> deadline) {}

    /** One of a job's gauges. {@code labels} alternate names and values. */
    record Metric(String name, String description, double value, List<String> labels) {
        public Metric(String name, String description, double value) {
            this(name, description, value, List.of());
        }
    }

    /** What an operator can do with a rearrangement. */
    @Schema(name = "RearrangementAction")
    enum Action {
        APPLY,
        CANCEL,
        ROLLBACK
    }

    DeliveryMode mode();

    /** Refuses a declaration that its engines cannot follow. */
    default void checkDeclaration(ExpertSettings settings, @Nullable Placement declared) {
        if (declared != null) {
            Placements.validate(declared.shape(), declared.experts());
        }
        settings.requireNoMindie();
        settings.requireNoReplicas();
        settings.requireWholeCosts();
    }

    /** The job is about to take another delivery. It may refuse. */
    default void leave(ExpertJob job) {}

    /** An operator has named the job's mode, whether or not that changed it. */
    default void modeWasSet(ExpertJob job) {}

    /** Whose placement an operator's order is about. */
    default Owner owner(ExpertJob job, @Nullable String replica) {
        if (replica != null) {
            throw Refusal.conflict("that is for replica %s, but delivery %s has no replicas", replica, mode());
        }
        return Owner.of(job);
    }

    /** How the job's ranks serve, or one of its replicas did when it was last heard of. */
    default Serving serving(ExpertJob job, @Nullable String replica) {
        return job.settings().serving();
    }

    /** Whether an action that the rearrangement's state allows is on offer now. */
    default boolean offers(ExpertJob job, Rearrangement rearrangement, Action action) {
        return action != Action.APPLY || rearrangement.origin().fromVersion() == job.liveVersion();
    }

    /** The job's settings have changed from {@code before}, or it was paused or resumed. It may refuse. */
    void configured(ExpertJob job, ExpertSettings before);

    /** Refuses a report with fields that mean nothing here. */
    default void checkReport(ExpertSettings settings, LoadReport report) {
        if (report.held() != null) {
            throw Refusal.invalid("held is for delivery OBSERVED, and the job's is %s; leave it out", mode());
        }
    }

    /** The open window has grown from {@code before} by these reports. */
    void reported(ExpertJob job, LoadWindow before, List<CountedReport> reports);

    /** Reads what a triggered plan needs, and returns the work of making it, which must not touch the job. */
    default Supplier<Proposal> preparePlan(ExpertJob job, Owner owner, RankSet target, TriggerRequest request) {
        return Proposals.prepare(job, owner, target, request);
    }

    /** Refuses while no other rearrangement can start, or ends one that would wait in vain for {@code deadRanks}. */
    void makeWay(ExpertJob job, Collection<Integer> deadRanks);

    /** Takes a proposed rearrangement to STAGING, and from then on to its end. It may refuse. */
    void start(ExpertJob job, Rearrangement proposed);

    /** Ends a staging rearrangement as CANCELLED, or refuses if it is too late. */
    void cancel(ExpertJob job, Rearrangement staging, String reason);

    Waiting waiting(ExpertJob job, Rearrangement inFlight);

    /** The kinds of timer that it starts. */
    Set<String> timerKinds();

    void timerDue(ExpertJob job, TimerName timer);

    /** A rank's process announces itself, and is told its whole placement. {@code heldVersion} is what it says it holds. */
    default Instruction arrive(ExpertJob job, int rank, Incarnation incarnation, @Nullable Long heldVersion) {
        return Assignments.wholePlacement(job, rank, other -> false);
    }

    /** What a rank is to do next. It changes nothing. */
    default Instruction instruction(ExpertJob job, int rank, @Nullable Long heldVersion) {
        return heldVersion == null || heldVersion == job.liveVersion()
                ? Instruction.bare(null, Instruction.Action.NONE, job.liveVersion())
                : Assignments.wholePlacement(job, rank, other -> false);
    }

    /** The balance that the job has now, once that is known. */
    default Optional<Double> balance(ExpertJob job) {
        return Windows.newestComplete(job)
                .map(window -> job.settings().serving().balance(job.live(), window.sums()));
    }

    /** The predicted time of a step now, where the costs are known. */
    default Optional<StepTime> time(ExpertJob job) {
        Serving serving = job.settings().serving();
        return serving.costs(job.rankSet().shape()) == null
                ? Optional.empty()
                : Windows.newestComplete(job)
                        .map(window ->
                                serving.score(job.live(), window.sums(), null).time());
    }

    default List<Metric> metrics(ExpertJob job) {
        return List.of();
    }

    /** What needs an operator's attention, in words. */
    default List<String> concerns(ExpertJob job) {
        return List.of();
    }
}
