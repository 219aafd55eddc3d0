package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Proposals;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.ranks.Transfers;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Each layer is planned and changed by itself, so several rearrangements can be in flight. */
final class ObservedDelivery implements Delivery {
    private final ReportObserver observer;

    ObservedDelivery(ReportObserver observer) {
        this.observer = observer;
    }

    @Override
    public DeliveryMode mode() {
        return DeliveryMode.OBSERVED;
    }

    @Override
    public void checkDeclaration(ExpertSettings settings, @Nullable Placement declared) {
        if (declared != null) {
            Placements.validate(declared.shape(), declared.experts());
        }
        settings.requireNoReplicas();
        settings.requireBalanceOnly();
        if (settings.mindie() != null) {
            settings.mindie().check(settings.shape());
        }
    }

    @Override
    public void configured(ExpertJob job, ExpertSettings before) {
        if (before.delivery() != mode() && job.liveVersion() > 1) {
            throw Refusal.conflict(
                    "job '%s' has been rearranged under delivery %s; delete it before you declare it OBSERVED",
                    job.name(), before.delivery());
        }
        TriggerSchedule.stop(job);
    }

    @Override
    public void checkReport(ExpertSettings settings, LoadReport report) {
        int[][] held = report.held();
        if (held == null) {
            return;
        }
        if (report.rank() == null) {
            throw Refusal.invalid("held lists one rank's experts; name it in `rank`");
        }
        if (held.length != report.counts().length) {
            throw Refusal.invalid(
                    "held has %s, but counts has %d", Words.count(held.length, "row"), report.counts().length);
        }
        for (int row = 0; row < held.length; row++) {
            checkHeld(settings, row, held[row]);
        }
    }

    @Override
    public void reported(ExpertJob job, LoadWindow before, List<CountedReport> reports) {
        if (!reports.isEmpty()) {
            observer.observe(job, reports);
        }
    }

    @Override
    public Supplier<Proposal> preparePlan(ExpertJob job, Owner owner, RankSet target, TriggerRequest request) {
        requireSameRanks(job, target);
        ExpertSettings settings = job.settings();
        if (settings.mindie() == null) {
            return Proposals.prepare(job, owner, target, request);
        }
        if (request.mode() != null || request.maxMoves() != null) {
            throw Refusal.invalid(
                    "the job plans in MindIE-SD's mode %s; leave out `mode` and `maxMoves`",
                    settings.mindie().mode());
        }
        Placement live = job.live();
        long[][] newest = Windows.newest(job).sums();
        List<ObservedLayer> layers = ObservedLayers.all(job).stream()
                .map(ObservedLayer::copyForPlanning)
                .toList();
        layers.stream()
                .filter(layer -> layer.tokens() == 0)
                .forEach(layer -> layer.count(null, newest[layer.number()]));
        LayerPlanner planner = new LayerPlanner(job, layers);
        return () -> {
            List<LayerPlanner.Planned> changed = planner.plan(0);
            return changed.isEmpty()
                    ? Proposal.between(owner.serving(), live, live, newest)
                    : planner.proposal(live, changed);
        };
    }

    @Override
    public boolean offers(ExpertJob job, Rearrangement rearrangement, Action action) {
        return !rearrangement.state().isInFlight() && Delivery.super.offers(job, rearrangement, action);
    }

    /** Whether there is room depends on the layers that a plan changes, which {@link #start} checks. */
    @Override
    public void makeWay(ExpertJob job, Collection<Integer> deadRanks) {}

    @Override
    public void start(ExpertJob job, Rearrangement proposed) {
        RearrangementPlan plan = job.planOf(proposed);
        requireSameRanks(job, plan.to().rankSet());
        Shape shape = plan.to().shape();
        int[][] target = plan.to().experts();
        List<ObservedLayer> layers = ObservedLayers.all(job).stream()
                .filter(layer -> !PlacementRows.agree(
                        shape.ranks(), plan.from().experts()[layer.number()], target[layer.number()]))
                .toList();
        for (ObservedLayer layer : layers) {
            PendingOffer pending = layer.pending();
            if (pending != null) {
                throw Refusal.conflict(
                                "rearrangement %d is still changing layer %d; wait for it",
                                pending.rearrangement(), layer.number())
                        .with("rearrangement", pending.rearrangement());
            }
            List<Integer> lost = PlacementRows.lost(target[layer.number()], shape.experts());
            if (!lost.isEmpty()) {
                throw Refusal.conflict(
                        "that placement lacks %s in layer %d; trigger a new plan instead",
                        Words.naming("expert", lost), layer.number());
            }
        }
        Offering.start(job, proposed, layers);
    }

    @Override
    public void cancel(ExpertJob job, Rearrangement staging, String reason) {
        if (job.settings().mindie() != null) {
            throw Refusal.conflict(
                    "MindIE-SD's workers cannot drop what they have staged; roll rearrangement %d back once it is DONE",
                    staging.id());
        }
        Offering.abandon(job, staging, RearrangementState.CANCELLED, reason);
    }

    @Override
    public Waiting waiting(ExpertJob job, Rearrangement inFlight) {
        return new Waiting(Offering.unconfirmedRanks(job, inFlight.id()), job.dueAt(Offering.deadline(inFlight.id())));
    }

    @Override
    public Set<String> timerKinds() {
        return Set.of(Offering.DEADLINE);
    }

    @Override
    public void timerDue(ExpertJob job, TimerName timer) {
        long id = Long.parseLong(timer.holder());
        String reason = "%s did not report the new experts of %s within %s"
                .formatted(
                        Words.naming("rank", Offering.unconfirmedRanks(job, id)),
                        ObservedLayers.naming(ObservedLayers.offeredBy(job, id)),
                        Durations.format(job.settings().stageDeadline()));
        Offering.abandon(job, job.rearrangement(id), RearrangementState.FAILED, reason);
    }

    /** A rank is told of an offer until its reports show it, so one that drops an instruction need only ask again. */
    @Override
    public Instruction instruction(ExpertJob job, int rank, @Nullable Long heldVersion) {
        List<ObservedLayer> unconfirmed = ObservedLayers.offered(job).stream()
                .filter(layer -> !requireNonNull(layer.pending()).confirmed().get(rank))
                .toList();
        return new Instruction(
                unconfirmed.stream()
                        .map(layer -> requireNonNull(layer.pending()).rearrangement())
                        .max(Long::compare)
                        .orElse(null),
                unconfirmed.isEmpty() ? Instruction.Action.NONE : Instruction.Action.STAGE,
                job.liveVersion(),
                null,
                null,
                unconfirmed.stream().map(layer -> assignment(job, layer, rank)).toList());
    }

    @Override
    public List<String> concerns(ExpertJob job) {
        Map<List<Integer>, List<ObservedLayer>> bySilentRanks = new LinkedHashMap<>();
        List<ObservedLayer> broken = new ArrayList<>();
        for (ObservedLayer layer : ObservedLayers.all(job)) {
            List<Integer> silent = layer.round().silent(job.settings().reportDeadline(), job.now());
            if (!silent.isEmpty()) {
                bySilentRanks.computeIfAbsent(silent, key -> new ArrayList<>()).add(layer);
            }
            if (layer.pending() == null && !layer.lostExperts().isEmpty()) {
                broken.add(layer);
            }
        }
        List<String> concerns = new ArrayList<>();
        bySilentRanks.forEach((ranks, layers) -> concerns.add(
                "no load report from " + Words.naming("rank", ranks) + " for " + ObservedLayers.naming(layers)));
        if (!broken.isEmpty()) {
            concerns.add("some experts of " + ObservedLayers.naming(broken) + " are on no rank");
        }
        return concerns;
    }

    /** Its sources are ranks that held the expert at their last report. */
    private static Instruction.LayerAssignment assignment(ExpertJob job, ObservedLayer layer, int rank) {
        RankSet ranks = new RankSet(PlacementRows.oneLayer(job.rankSet().shape()), new TreeSet<>());
        int[] row = requireNonNull(layer.target());
        Placement target = new Placement(ranks, new int[][] {row});
        Transfers transfers = Transfers.between(
                new Placement(ranks, new int[][] {layer.held()}), target, new int[] {0}, other -> true);
        return new Instruction.LayerAssignment(
                layer.number(),
                target.slotsOf(0, rank),
                transfers.fetchesOf(0, rank),
                transfers.sendsOf(0, rank),
                Placements.slotsByExpert(row, job.settings().experts()),
                null);
    }

    private static void checkHeld(ExpertSettings settings, int row, int @Nullable [] held) {
        int width = settings.slots() / settings.ranks();
        if (held == null || held.length > width) {
            throw Refusal.invalid("held[%d] must be a list of up to %s", row, Words.count(width, "expert"));
        }
        Set<Integer> seen = new HashSet<>();
        for (int expert : held) {
            if (expert < Placements.EMPTY || expert >= settings.experts()) {
                throw Refusal.invalid(
                        "held[%d] names expert %d; the model has experts 0 to %d", row, expert, settings.experts() - 1);
            }
            if (expert != Placements.EMPTY && !seen.add(expert)) {
                throw Refusal.invalid("held[%d] names expert %d twice; a rank may hold it once", row, expert);
            }
        }
    }

    private static void requireSameRanks(ExpertJob job, RankSet target) {
        if (!target.equals(job.rankSet())) {
            throw Refusal.invalid(
                    "a job with delivery OBSERVED keeps its ranks; leave out `ranks`, `nodes` and `deadRanks`");
        }
    }
}
