package dev.ballast.experts.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.EngineConcerns;
import dev.ballast.experts.changes.Transfers;
import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.ExpertSettings;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.Topology;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.mindie.MindiePlanner;
import dev.ballast.experts.ranks.Instruction;
import dev.ballast.experts.ranks.LayerInstructions;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Clock;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import org.springframework.stereotype.Service;

/** Reads the layers of jobs with {@code OBSERVED} delivery, for operators, ranks and relays. */
@Service
public class ObservedLayers implements EngineConcerns, LayerInstructions {
    private final ExpertJobs jobs;
    private final LayerStore store;
    private final Clock clock;

    ObservedLayers(ExpertJobs jobs, LayerStore store, Clock clock) {
        this.jobs = jobs;
        this.store = store;
        this.clock = clock;
    }

    public List<LayerStatus> status(String name) {
        return read(
                name,
                job -> store.all(job).stream()
                        .map(layer -> status(layer, job.settings().ranks()))
                        .toList());
    }

    Offers offers(String name, long after) {
        return read(name, job -> {
            List<WatchedLayer> layers = store.offeredAfter(job, after);
            return new Offers(
                    layers.stream().mapToLong(WatchedLayer::lastSerial).max().orElse(after),
                    layers.stream().map(layer -> offer(layer, job.settings())).toList());
        });
    }

    /** A rank is told of a change until its reports show it, so one that drops an instruction need only ask again. */
    @Override
    public Instruction next(ExpertJob job, int rank) {
        List<WatchedLayer> pending = store.offeredAfter(job, 0).stream()
                .filter(layer -> !requireNonNull(layer.flight()).confirmed().get(rank))
                .toList();
        return new Instruction(
                pending.stream()
                        .map(layer -> requireNonNull(layer.flight()).rearrangement())
                        .max(Long::compare)
                        .orElse(null),
                pending.isEmpty() ? Instruction.Action.NONE : Instruction.Action.STAGE,
                job.liveVersion(),
                null,
                pending.stream().map(layer -> assignment(job, layer, rank)).toList());
    }

    @Override
    public List<String> of(ExpertJob job) {
        if (job.settings().delivery() != Delivery.OBSERVED) {
            return List.of();
        }
        Map<List<Integer>, List<WatchedLayer>> bySilentRanks = new LinkedHashMap<>();
        List<WatchedLayer> broken = new ArrayList<>();
        for (WatchedLayer layer : store.all(job)) {
            List<Integer> silent = layer.round().silent(job.settings().reportDeadline(), clock.instant());
            if (!silent.isEmpty()) {
                bySilentRanks.computeIfAbsent(silent, key -> new ArrayList<>()).add(layer);
            }
            if (layer.flight() == null && !layer.lostExperts().isEmpty()) {
                broken.add(layer);
            }
        }
        List<String> concerns = new ArrayList<>();
        bySilentRanks.forEach((ranks, layers) ->
                concerns.add("no load report from " + Words.naming("rank", ranks) + " for " + Flights.naming(layers)));
        if (!broken.isEmpty()) {
            concerns.add("some experts of " + Flights.naming(broken) + " are on no rank");
        }
        return concerns;
    }

    private static LayerStatus status(WatchedLayer layer, int ranks) {
        Flight flight = layer.flight();
        return new LayerStatus(
                layer.number(),
                Rows.lists(layer.held(), ranks),
                layer.lostExperts(),
                layer.round().completed(),
                layer.round().missing(),
                layer.tokens(),
                flight == null ? null : flight.rearrangement(),
                flight == null ? 0 : flight.attempts(),
                flight == null ? List.of() : flight.unconfirmed(ranks).boxed().toList());
    }

    private static Offers.Offer offer(WatchedLayer layer, ExpertSettings settings) {
        Flight flight = requireNonNull(layer.flight());
        int[] target = requireNonNull(layer.target());
        return new Offers.Offer(
                layer.number(),
                flight.rearrangement(),
                flight.attempts(),
                Rows.lists(target, settings.ranks()),
                MindiePlanner.routes(target, settings.experts(), settings.ranks()));
    }

    /** Its sources are ranks that held the expert at their last report. */
    private static Instruction.LayerAssignment assignment(ExpertJob job, WatchedLayer layer, int rank) {
        Topology topology = new Topology(Rows.oneLayer(job.topology().shape()), new TreeSet<>());
        int[] row = requireNonNull(layer.target());
        Layout target = new Layout(topology, new int[][] {row});
        return new Instruction.LayerAssignment(
                layer.number(),
                target.slotsOf(0, rank),
                Transfers.between(new Layout(topology, new int[][] {layer.held()}), target)
                        .of(0, rank),
                Placements.slotsByExpert(row, job.settings().experts()));
    }

    private <T> T read(String name, Function<ExpertJob, T> query) {
        return jobs.read(name, job -> {
            if (job.settings().delivery() != Delivery.OBSERVED) {
                throw Refusal.conflict(
                        "the job's delivery is %s; only OBSERVED goes layer by layer",
                        job.settings().delivery());
            }
            return query.apply(job);
        });
    }
}
