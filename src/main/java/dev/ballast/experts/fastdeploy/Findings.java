package dev.ballast.experts.fastdeploy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.changes.Draft;
import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Lifecycle;
import dev.ballast.experts.changes.Rearrangement;
import dev.ballast.experts.changes.RearrangementState;
import dev.ballast.experts.loads.LoadIngestion;
import dev.ballast.experts.loads.LoadReport;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.planner.Shape;
import dev.ballast.job.Events;
import dev.ballast.platform.Words;
import java.time.Clock;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Turns what a deployment said into loads, events and the steps of a rearrangement. Call it under the job's lock. */
@Component
class Findings {
    private final InstanceRepository instances;
    private final LoadIngestion ingestion;
    private final History history;
    private final Lifecycle lifecycle;
    private final Events events;
    private final Clock clock;

    Findings(
            InstanceRepository instances,
            LoadIngestion ingestion,
            History history,
            Lifecycle lifecycle,
            Events events,
            Clock clock) {
        this.instances = instances;
        this.ingestion = ingestion;
        this.history = history;
        this.lifecycle = lifecycle;
        this.events = events;
        this.clock = clock;
    }

    void statistics(
            ExpertJob job, Link link, EngineStatus status, Map<String, Answer<long[][][]>> snapshots, boolean cleared) {
        link.saw(status);
        long[][] fresh = new long[job.settings().layers()][job.settings().experts()];
        List<Instance> all = update(
                job,
                instance -> instance.count(requireNonNull(snapshots.get(instance.address())), fresh, clock.instant()));
        withoutDenseLayers(job, fresh);
        if (Stream.of(fresh).flatMapToLong(LongStream::of).anyMatch(count -> count > 0)) {
            ingestion.add(job, LoadReport.summed(fresh));
        }
        if (cleared) {
            // Not sent again: the instances that heard it would lose their counts at every visit.
            link.requestClear(false);
            List<String> missed = faults(all);
            events.record(
                    job.scope(),
                    "FASTDEPLOY_CLEARED",
                    "FastDeploy was told to clear its statistics"
                            + (missed.isEmpty() ? "" : ", but " + Words.list(missed)));
        }
    }

    Round.Move sighting(
            ExpertJob job,
            Link link,
            EngineStatus status,
            Map<String, Answer<int[]>> results,
            EngineCalls.@Nullable Workload plan) {
        link.saw(status);
        List<Instance> all = update(job, instance -> instance.staging(requireNonNull(results.get(instance.address()))));
        Rearrangement change = history.inFlight(job).orElse(null);
        if (change == null) {
            return Round.Move.WATCH;
        }
        EngineCalls.Workload usable = plan != null && fits(job.topology().shape(), plan) ? plan : null;
        Round before = requireNonNull(link.round());
        Round.Step step = before.next(new Round.Sighting(
                clock.instant(),
                status,
                faults(all),
                all.stream().flatMap(Instance::unstaged).toList(),
                usable != null,
                link.maySwitch()));
        link.advance(step.round());
        switch (step.move()) {
            case SEND_TRIGGER ->
                note(job, change, "triggering FastDeploy at " + link.settings().coordinator());
            case SEND_SWITCH -> note(job, change, "all is staged, so FastDeploy is told to switch");
            case SUCCEED -> succeed(job, change, usable, faults(all));
            case FAIL ->
                lifecycle.finish(
                        job,
                        change,
                        RearrangementState.FAILED,
                        requireNonNull(step.round().complaint()));
            case WATCH -> {
                if (step.round().stage() != before.stage()) {
                    note(job, change, "FastDeploy is " + status);
                }
            }
        }
        return step.move();
    }

    Round.Move commandAnswered(ExpertJob job, Link link, Round.Move sent, Answer<String> answer) {
        String refusal = answer.orElse("");
        String trouble = requireNonNullElse(answer.fault(), refusal);
        if (sent == Round.Move.SEND_TRIGGER && !refusal.isEmpty()) {
            history.inFlight(job)
                    .ifPresent(change -> lifecycle.finish(
                            job, change, RearrangementState.FAILED, "the trigger was refused: " + refusal));
        } else if (!trouble.isEmpty()) {
            link.advance(requireNonNull(link.round()).complaining(trouble));
        }
        return Round.Move.WATCH;
    }

    private void succeed(
            ExpertJob job, Rearrangement change, EngineCalls.@Nullable Workload plan, List<String> faults) {
        if (plan != null) {
            Draft foreseen = history.draftOf(job, change);
            history.revise(
                    change,
                    FastDeployCourier.reload(
                            job,
                            foreseen.from(),
                            plan.placement(),
                            withoutDenseLayers(job, plan.loads()),
                            foreseen.planningTime()));
        }
        lifecycle.commit(job, change, null, "FastDeploy is DONE");
        String outcome = plan == null
                ? "its plan could not be read back, so the placement here is Ballast's forecast; check redundant_expert_meta_dir"
                : "its plan was read back";
        lifecycle.finish(
                job,
                change,
                RearrangementState.DONE,
                faults.isEmpty() ? outcome : outcome + ", but " + Words.list(faults));
    }

    /** Applies news to each instance, and records those that fall silent or come back. */
    private List<Instance> update(ExpertJob job, Consumer<Instance> news) {
        List<Instance> all = instances.of(job.name());
        for (Instance instance : all) {
            String before = instance.fault();
            news.accept(instance);
            if (!Objects.equals(before, instance.fault())) {
                events.record(
                        job.scope(),
                        "FASTDEPLOY_INSTANCE",
                        "FastDeploy at " + requireNonNullElse(instance.fault(), instance.address() + " answers again"));
            }
        }
        return all;
    }

    private void note(ExpertJob job, Rearrangement change, String what) {
        events.record(job.scope(), "FASTDEPLOY_ROUND", "Rearrangement " + change.id() + ": " + what);
    }

    static List<String> faults(List<Instance> all) {
        return all.stream().map(Instance::fault).filter(Objects::nonNull).toList();
    }

    /** FastDeploy starts every counter at 1, in dense layers too. */
    private static long[][] withoutDenseLayers(ExpertJob job, long[][] loads) {
        job.settings().denseLayers().forEach(layer -> Arrays.fill(loads[layer], 0));
        return loads;
    }

    private static boolean fits(Shape shape, EngineCalls.Workload plan) {
        return plan.loads().length == shape.layers()
                && plan.placement().length == shape.layers()
                && Stream.of(plan.loads()).allMatch(row -> row != null && row.length == shape.experts())
                && Stream.of(plan.placement())
                        .allMatch(row -> row != null
                                && row.length == shape.slots()
                                && IntStream.of(row).allMatch(expert -> expert >= 0 && expert < shape.experts()));
    }
}
