package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the reports: believes their lists of experts, offers again what was dropped, and asks for a plan of each
 * layer that all ranks have reported. Reports that change nothing write no history and sync nothing.
 *
 * @param resendRounds an offer counts as dropped once this many rounds of reports lack it
 * @param resendAfter and this much time has passed
 */
record ReportObserver(int resendRounds, Duration resendAfter) {
    void observe(ExpertJob job, List<CountedReport> reports) {
        IntSummaryStatistics span = reports.stream()
                .flatMapToInt(report -> IntStream.of(report.layers()))
                .summaryStatistics();
        job.table(ObservedLayer.class).prefetch(span.getMin(), span.getMax());
        SortedMap<Integer, ObservedLayer> heard = new TreeMap<>();
        SortedMap<Integer, ObservedLayer> complete = new TreeMap<>();
        for (CountedReport counted : reports) {
            // The tokens of an overtaken report still count, but what the rank held then is no news.
            int[][] held = counted.overtaken() ? null : counted.report().held();
            for (int row = 0; row < counted.layers().length; row++) {
                int number = counted.layers()[row];
                if (!job.settings().denseLayers().contains(number)) {
                    ObservedLayer layer = heard.computeIfAbsent(number, key -> ObservedLayers.get(job, key));
                    ObservedLayers.save(job, layer);
                    if (layer.take(
                            counted.report().rank(),
                            counted.tokens()[row],
                            held == null ? null : held[row],
                            job.now())) {
                        complete.put(number, layer);
                    }
                }
            }
        }
        SortedSet<Long> advanced = new TreeSet<>();
        List<ObservedLayer> confirmed =
                heard.values().stream().filter(ObservedLayer::isConfirmed).toList();
        for (ObservedLayer layer : confirmed) {
            advanced.add(requireNonNull(layer.pending()).rearrangement());
            layer.endOffer(false, job.now());
        }
        offerAgain(job, complete.values());
        List<ObservedLayer> free = complete.values().stream()
                .filter(layer -> layer.pending() == null)
                .toList();
        if (!confirmed.isEmpty() || !free.isEmpty()) {
            believe(job, confirmed, free, advanced.isEmpty() ? null : job.rearrangement(advanced.last()));
            advanced.forEach(id -> Offering.finishIfConfirmed(job, id, "all ranks report the new experts"));
            planLater(job, free);
        }
    }

    /** Makes live what the ranks hold, whoever told them to. A layer that has lost an expert waits for its repair. */
    private static void believe(
            ExpertJob job, List<ObservedLayer> confirmed, List<ObservedLayer> free, @Nullable Rearrangement cause) {
        int[][] experts = job.live().experts().clone();
        confirmed.forEach(layer -> experts[layer.number()] = layer.held().clone());
        List<ObservedLayer> unforeseen = free.stream()
                .filter(layer -> !Arrays.equals(experts[layer.number()], layer.held())
                        && layer.lostExperts().isEmpty())
                .toList();
        unforeseen.forEach(layer -> experts[layer.number()] = layer.held().clone());
        if (!Arrays.deepEquals(experts, job.live().experts())) {
            job.makeLive(new Placement(job.rankSet(), experts), cause);
        }
        if (!unforeseen.isEmpty()) {
            job.effects()
                    .event(
                            "PLACEMENT_OBSERVED",
                            "The ranks report another layout of %s, now in placement version %d"
                                    .formatted(ObservedLayers.naming(unforeseen), job.liveVersion()));
        }
    }

    private void offerAgain(ExpertJob job, Collection<ObservedLayer> layers) {
        List<ObservedLayer> dropped = layers.stream()
                .filter(layer -> layer.seemsDropped(resendRounds, resendAfter, job.now()))
                .toList();
        if (!dropped.isEmpty()) {
            long serial = ObservedLayers.nextSerial(job);
            dropped.forEach(layer -> layer.offerAgain(serial, job.now()));
            job.effects().wakeAll();
            job.effects()
                    .count(
                            "ballast.experts.resends",
                            "Changes of a layer that seemed dropped and were offered again",
                            dropped.size());
        }
    }

    private static void planLater(ExpertJob job, List<ObservedLayer> free) {
        ExpertSettings settings = job.settings();
        List<ObservedLayer> due = free.stream()
                .filter(layer -> !layer.lostExperts().isEmpty()
                        || (layer.isCool(settings.coolDown(), job.now())
                                && layer.tokens() >= Math.max(1, settings.minTokens())))
                .toList();
        if (settings.trigger() != TriggerMode.AUTO || job.paused() || due.isEmpty()) {
            return;
        }
        LayerPlanner planner = new LayerPlanner(job, due);
        due.forEach(layer -> layer.planned(job.now()));
        job.effects()
                .planLater(new PlanTask(
                        ObservedLayers.naming(due),
                        due.stream().allMatch(layer -> layer.lostExperts().isEmpty())
                                ? PlanPriority.NORMAL
                                : PlanPriority.FORCED,
                        PlanTask.bytesOf(settings, 4),
                        later -> true,
                        unread -> () -> {
                            long start = System.nanoTime();
                            List<LayerPlanner.Planned> planned = planner.plan(settings.minGain());
                            Duration taken = Duration.ofNanos(System.nanoTime() - start);
                            return later -> {
                                later.effects()
                                        .count(
                                                "ballast.experts.layer.plans",
                                                "Layers planned automatically, whether or not they changed",
                                                due.size());
                                if (later.settings().equals(settings) && !later.paused()) {
                                    adopt(later, planner, planned, taken);
                                }
                            };
                        },
                        (later, refusal) -> later.effects()
                                .event("TRIGGER_REFUSED", "No automatic rearrangement: " + refusal.getMessage())));
    }

    /** Offers the plans of those layers that are still as they were. */
    private static void adopt(ExpertJob job, LayerPlanner planner, List<LayerPlanner.Planned> planned, Duration taken) {
        List<LayerPlanner.Planned> current = planned.stream()
                .filter(plan -> {
                    ObservedLayer layer = ObservedLayers.get(job, plan.layer());
                    boolean otherStaged = job.settings().mindie() != null
                            && layer.target() != null
                            && !Arrays.equals(layer.target(), plan.to());
                    return layer.pending() == null && !otherStaged && Arrays.equals(layer.held(), plan.from());
                })
                .toList();
        if (current.isEmpty()) {
            return;
        }
        List<ObservedLayer> layers = current.stream()
                .map(plan -> ObservedLayers.get(job, plan.layer()))
                .toList();
        Proposal proposal = planner.proposal(job.live(), current).planningFor(taken);
        Offering.start(
                job,
                Lifecycle.propose(
                        job, Cause.AUTO, proposal, "all ranks have reported " + ObservedLayers.naming(layers)),
                layers);
        if (Windows.open(job).missingRanks(job).isEmpty()) {
            Windows.close(job, Windows.open(job));
        }
    }
}
