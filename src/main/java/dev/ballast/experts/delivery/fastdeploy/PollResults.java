package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.delivery.WholeModelDelivery;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Lifecycle;
import dev.ballast.experts.rules.LoadIngestion;
import dev.ballast.experts.rules.LoadReport;
import dev.ballast.experts.rules.Rearrangement;
import dev.ballast.experts.rules.RearrangementState;
import dev.ballast.platform.Words;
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
class PollResults {
    private final InstanceRepository instances;

    PollResults(InstanceRepository instances) {
        this.instances = instances;
    }

    void statistics(
            ExpertJob job, Link link, EngineStatus status, Map<String, Answer<long[][][]>> snapshots, boolean cleared) {
        link.saw(status);
        long[][] fresh = new long[job.settings().layers()][job.settings().experts()];
        List<Instance> all = update(
                job, instance -> instance.count(requireNonNull(snapshots.get(instance.address())), fresh, job.now()));
        withoutDenseLayers(job, fresh);
        if (Stream.of(fresh).flatMapToLong(LongStream::of).anyMatch(count -> count > 0)) {
            LoadIngestion.report(job, LoadReport.summed(fresh));
        }
        if (cleared) {
            // Not sent again: the instances that heard it would lose their counts at every poll.
            link.requestClear(false);
            List<String> missed = Instance.faults(all);
            job.effects()
                    .event(
                            "FASTDEPLOY_CLEARED",
                            "FastDeploy was told to clear its statistics"
                                    + (missed.isEmpty() ? "" : ", but " + Words.list(missed)));
        }
    }

    ReloadProgress.Action reload(
            ExpertJob job,
            Link link,
            EngineStatus status,
            Map<String, Answer<int[]>> results,
            EngineCalls.@Nullable EnginePlan plan) {
        link.saw(status);
        List<Instance> all = update(job, instance -> instance.staging(requireNonNull(results.get(instance.address()))));
        Rearrangement staging = job.inFlight().orElse(null);
        if (staging == null) {
            return ReloadProgress.Action.WATCH;
        }
        EngineCalls.EnginePlan usable = plan != null && fits(job.rankSet().shape(), plan) ? plan : null;
        ReloadProgress before = requireNonNull(link.progress());
        ReloadProgress.Step step = before.next(new ReloadProgress.Observation(
                job.now(),
                status,
                Instance.faults(all),
                all.stream().flatMap(Instance::unstaged).toList(),
                usable != null,
                link.maySwitch()));
        link.advance(step.progress());
        switch (step.action()) {
            case SEND_TRIGGER ->
                note(job, staging, "triggering FastDeploy at " + link.settings().coordinator());
            case SEND_SWITCH -> note(job, staging, "all is staged, so FastDeploy is told to switch");
            case SUCCEED -> succeed(job, staging, usable, Instance.faults(all));
            case FAIL ->
                WholeModelDelivery.finish(
                        job,
                        staging,
                        RearrangementState.FAILED,
                        requireNonNull(step.progress().complaint()));
            case WATCH -> {
                if (step.progress().stage() != before.stage()) {
                    note(job, staging, "FastDeploy is " + status);
                }
            }
        }
        return step.action();
    }

    ReloadProgress.Action commandAnswered(ExpertJob job, Link link, ReloadProgress.Action sent, Answer<String> answer) {
        String refusal = answer.orElse("");
        String trouble = requireNonNullElse(answer.fault(), refusal);
        if (sent == ReloadProgress.Action.SEND_TRIGGER && !refusal.isEmpty()) {
            job.inFlight()
                    .ifPresent(staging -> WholeModelDelivery.finish(
                            job, staging, RearrangementState.FAILED, "the trigger was refused: " + refusal));
        } else if (!trouble.isEmpty()) {
            link.advance(requireNonNull(link.progress()).complaining(trouble));
        }
        return ReloadProgress.Action.WATCH;
    }

    private void succeed(
            ExpertJob job, Rearrangement staging, EngineCalls.@Nullable EnginePlan plan, List<String> faults) {
        Rearrangement actual = plan == null
                ? staging
                : Lifecycle.revise(
                        job,
                        staging,
                        FastDeployDelivery.reload(
                                job.settings(),
                                job.planOf(staging).from(),
                                plan.placement(),
                                withoutDenseLayers(job, plan.loads())));
        Rearrangement committed = Lifecycle.commit(job, actual, null, "FastDeploy is DONE");
        String outcome = plan == null
                ? "its plan could not be read back, so the placement here is Ballast's forecast; check redundant_expert_meta_dir"
                : "its plan was read back";
        WholeModelDelivery.finish(
                job,
                committed,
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
                job.effects()
                        .event(
                                "FASTDEPLOY_INSTANCE",
                                "FastDeploy at "
                                        + requireNonNullElse(instance.fault(), instance.address() + " answers again"));
            }
        }
        return all;
    }

    private void note(ExpertJob job, Rearrangement staging, String what) {
        job.effects().event("FASTDEPLOY_ROUND", "Rearrangement " + staging.id() + ": " + what);
    }

    /** FastDeploy starts every counter at 1, in dense layers too. */
    private static long[][] withoutDenseLayers(ExpertJob job, long[][] loads) {
        job.settings().denseLayers().forEach(layer -> Arrays.fill(loads[layer], 0));
        return loads;
    }

    private static boolean fits(Shape shape, EngineCalls.EnginePlan plan) {
        return plan.loads().length == shape.layers()
                && plan.placement().length == shape.layers()
                && Stream.of(plan.loads()).allMatch(row -> row != null && row.length == shape.experts())
                && Stream.of(plan.placement())
                        .allMatch(row -> row != null
                                && row.length == shape.slots()
                                && IntStream.of(row).allMatch(expert -> expert >= 0 && expert < shape.experts()));
    }
}
