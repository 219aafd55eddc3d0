package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.delivery.WholeModelDelivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Rearrangements of a deployment that plans for itself, reloads every expert, and cannot be stopped or rolled back. */
@Component
class FastDeployDelivery extends WholeModelDelivery {
    /** Falls due when the deployment is next to be polled. */
    static final TimerName NEXT_POLL = TimerName.of("experts.fastdeploy");

    /** FastDeploy waits 25 minutes for the weights, and shows the outcome for 30 s more. */
    private static final Duration LONGEST_RELOAD = Duration.ofMinutes(27);

    /** Less than this is within the error of the forecast. */
    private static final double LEAST_GAIN = 0.001;

    private final LinkRepository links;
    private final InstanceRepository instances;

    FastDeployDelivery(LinkRepository links, InstanceRepository instances) {
        this.links = links;
        this.instances = instances;
    }

    /** Every slot is read from disk again, whether its expert changes or not. */
    static Proposal reload(ExpertSettings settings, Placement from, int[][] experts, long[][] loads) {
        Placement to = new Placement(from.rankSet(), experts);
        int slots = from.shape().slots() * settings.moeLayers().length;
        Proposal change = Proposal.between(settings.serving(), from, to, loads);
        return new Proposal(change.plan(), change.figures().withMoves(slots, 0, slots), Duration.ZERO);
    }

    /** The wait for the trigger, the round and a late switch each get the whole time. */
    static void startDeadline(ExpertJob job) {
        setDeadline(job, Collections.max(List.of(LONGEST_RELOAD, job.settings().stageDeadline())));
    }

    @Override
    public DeliveryMode mode() {
        return DeliveryMode.FASTDEPLOY;
    }

    /** FastDeploy's own placements may hold an expert twice on a rank, so any of the right shape will do. */
    @Override
    public void checkDeclaration(ExpertSettings settings, @Nullable Placement declared) {
        settings.requireBalanceOnly();
        super.checkDeclaration(settings, null);
    }

    @Override
    public boolean offers(ExpertJob job, Rearrangement rearrangement, Action action) {
        return action != Action.ROLLBACK && super.offers(job, rearrangement, action);
    }

    @Override
    public Supplier<Proposal> preparePlan(ExpertJob job, Owner owner, RankSet target, TriggerRequest request) {
        if (request.maxMoves() != null || request.mode() != null || !target.equals(job.rankSet())) {
            throw Refusal.invalid("FastDeploy plans for itself, so it takes no maxMoves, mode, deadRanks or ranks");
        }
        ExpertSettings settings = job.settings();
        Placement live = job.live();
        long[][] loads = Windows.newest(job).sums();
        Link link = links.of(job);
        EnginePlanner planner = new EnginePlanner(live.shape(), link.settings().balanceIntraNode());
        List<Instance> all = instances.of(job.name());
        List<String> hazards = Hazards.of(job, link, all);
        if (!hazards.isEmpty() && !request.isDryRun()) {
            throw Refusal.conflict("FastDeploy cannot be triggered, as %s", Words.list(hazards));
        }
        long[][] counters = Instance.total(job, all);
        return () -> {
            Proposal forecast = reload(settings, live, planner.plan(counters), loads);
            boolean pays =
                    forecast.figures().balanceAfter() - forecast.figures().balanceBefore() >= LEAST_GAIN;
            return pays ? forecast : Proposal.between(owner.serving(), live, live, loads);
        };
    }

    /** A reload cannot be stopped, so it gives way to nothing. */
    @Override
    public void makeWay(ExpertJob job, Collection<Integer> deadRanks) {
        super.makeWay(job, List.of());
    }

    @Override
    public void start(ExpertJob job, Rearrangement proposed) {
        if (proposed.origin().cause() == Cause.ROLLBACK) {
            throw Refusal.conflict(
                    "FastDeploy cannot be given a placement, so it cannot roll back; trigger a new rearrangement instead");
        }
        Link link = links.of(job);
        // The settings may have changed since a dry run was made.
        EnginePlanner.requireWorkable(job.rankSet().shape(), link.settings().balanceIntraNode());
        link.begin(job.now());
        link.newPoll();
        Lifecycle.stage(job, proposed);
        startDeadline(job);
        job.effects().startTimer(NEXT_POLL, Duration.ZERO);
    }

    @Override
    public void cancel(ExpertJob job, Rearrangement staging, String reason) {
        if (requireNonNull(links.of(job).progress()).stage() != ReloadProgress.Stage.AWAITING_FREE) {
            throw Refusal.conflict(
                    "rearrangement %d has been triggered, and FastDeploy cannot stop a round", staging.id());
        }
        super.cancel(job, staging, reason);
    }

    @Override
    public List<String> concerns(ExpertJob job) {
        Link link = links.findById(job.name()).orElse(null);
        if (link == null) {
            return List.of("no FastDeploy addresses have been given");
        }
        List<Instance> all = instances.of(job.name());
        List<String> concerns = new ArrayList<>(Instance.faults(all));
        if (link.holdsSwitch(job)) {
            concerns.add("FastDeploy has staged, and waits up to 30 s for the switch to be released");
        }
        Hazards.lasting(job, link, all).forEach(hazard -> concerns.add("FastDeploy cannot be triggered, as " + hazard));
        ReloadProgress progress = link.progress();
        if (job.inFlight().isPresent()
                && progress != null
                && progress.stage() == ReloadProgress.Stage.AWAITING_FREE
                && progress.complaint() != null) {
            concerns.add("the trigger waits, as " + progress.complaint());
        }
        return concerns;
    }

    @Override
    protected void deadlinePassed(ExpertJob job, Rearrangement inFlight) {
        Link link = links.of(job);
        ReloadProgress progress = requireNonNull(link.progress());
        new Reload(job, link, inFlight)
                .fail(
                        progress.stage() == ReloadProgress.Stage.AWAITING_FREE && progress.complaint() != null
                                ? "it was not triggered, as %s; if that lasts, restart FastDeploy"
                                        .formatted(progress.complaint())
                                : "the round did not end in time; the coordinator %s is %s"
                                        .formatted(link.settings().coordinator(), link.status()));
    }
}
