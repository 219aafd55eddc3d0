package dev.ballast.experts.fastdeploy;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.changes.Courier;
import dev.ballast.experts.changes.Draft;
import dev.ballast.experts.changes.Figures;
import dev.ballast.experts.changes.Lifecycle;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.changes.RearrangementState;
import dev.ballast.experts.changes.TriggerRequest;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Layout;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.timers.Timers;
import java.time.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.springframework.stereotype.Component;

/** Rearrangements of a deployment that plans for itself, reloads every expert, and cannot be stopped or rolled back. */
@Component
class FastDeployCourier implements Courier {
    /** FastDeploy waits 25 minutes for the weights, and shows the outcome for 30 s more. */
    private static final Duration LONGEST_ROUND = Duration.ofMinutes(27);

    /** Less than this is within the error of the forecast. */
    private static final double LEAST_GAIN = 0.001;

    private final LinkRepository links;
    private final InstanceRepository instances;
    private final Windows windows;
    private final Lifecycle lifecycle;
    private final Timers timers;
    private final Clock clock;

    FastDeployCourier(
            LinkRepository links,
            InstanceRepository instances,
            Windows windows,
            Lifecycle lifecycle,
            Timers timers,
            Clock clock) {
        this.links = links;
        this.instances = instances;
        this.windows = windows;
        this.lifecycle = lifecycle;
        this.timers = timers;
        this.clock = clock;
    }

    /** Every slot is read from disk again, whether its expert changes or not. */
    static Draft reload(ExpertJob job, Layout from, int[][] placement, long[][] loads, Duration planningTime) {
        Layout to = new Layout(from.topology(), placement);
        int slots = from.shape().slots() * job.settings().moeLayers().length;
        return new Draft(
                loads,
                from,
                to,
                new Figures(from.balance(loads), to.balance(loads), slots, 0, slots, null, List.of()),
                List.of(),
                planningTime);
    }

    @Override
    public Delivery delivery() {
        return Delivery.FASTDEPLOY;
    }

    @Override
    public Optional<Draft> foresee(ExpertJob job, Layout live, TriggerRequest request) {
        if (request.maxMoves() != null
                || request.mode() != null
                || !request.topology(job).equals(live.topology())) {
            throw Refusal.invalid("FastDeploy plans for itself, so it takes no maxMoves, mode, deadRanks or ranks");
        }
        long start = System.nanoTime();
        long[][] loads = windows.latest(job);
        int[][] placement = new EnginePlanner(
                        live.shape(), links.of(job).settings().balanceIntraNode())
                .plan(Instance.total(job, instances.of(job.name())));
        Draft draft = reload(job, live, placement, loads, Duration.ofNanos(System.nanoTime() - start));
        boolean pays = draft.figures().balanceAfter() - draft.figures().balanceBefore() >= LEAST_GAIN;
        return Optional.of(pays ? draft : Draft.between(live, live, loads));
    }

    @Override
    public void deliver(ExpertJob job, Rearrangement change) {
        Link link = links.of(job);
        link.begin(clock.instant());
        link.newVisit();
        lifecycle.setDeadline(
                job, Collections.max(List.of(LONGEST_ROUND, job.settings().stageDeadline())));
        timers.start(Driver.nextVisit(job.scope()), Duration.ZERO);
    }

    @Override
    public void deadlinePassed(ExpertJob job, Rearrangement change) {
        Link link = links.of(job);
        lifecycle.finish(
                job,
                change,
                RearrangementState.FAILED,
                "the round did not end in time; the coordinator %s is %s"
                        .formatted(link.settings().coordinator(), link.status()));
    }

    @Override
    public void checkCancel(ExpertJob job, Rearrangement change) {
        if (requireNonNull(links.of(job).round()).stage() != Round.Stage.AWAITING_FREE) {
            throw Refusal.conflict(
                    "rearrangement %d has been triggered, and FastDeploy cannot stop a round", change.id());
        }
    }

    @Override
    public void checkRollback(ExpertJob job) {
        throw Refusal.conflict(
                "FastDeploy cannot be given a placement, so it cannot roll back; trigger a new rearrangement instead");
    }
}
