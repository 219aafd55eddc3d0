package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.LoadIngestion;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.springframework.stereotype.Component;

/** Turns what a deployment said into loads, events and its placement. Call it under the job's lock. */
@Component
class PollResults {
    private final InstanceRepository instances;

    /** @param countersFell whether the coordinator's were reset: by a switch, a clear or a restart */
    record News(List<Instance> all, boolean countersFell) {}

    PollResults(InstanceRepository instances) {
        this.instances = instances;
    }

    void betweenRounds(ExpertJob job, Link link, Look look, boolean cleared) {
        News news = take(job, link, look);
        if (cleared) {
            // Not sent again: the instances that heard it would lose their counts at every poll.
            link.cleared(job.now());
            List<String> missed = Instance.faults(news.all());
            job.effects()
                    .event(
                            "FASTDEPLOY_CLEARED",
                            "FastDeploy was told to clear its statistics"
                                    + (missed.isEmpty() ? "" : ", but " + Words.list(missed)));
        } else if (!link.isClearing(job.now()) && Hazards.needsClear(job, news.all())) {
            link.requestClear();
        }
        followPlacement(job, link, look, news);
    }

    ReloadProgress.Action inRound(ExpertJob job, Link link, Look look) {
        News news = take(job, link, look);
        return job.inFlight()
                .map(staging -> new Reload(job, link, staging).advance(look, news))
                .orElse(ReloadProgress.Action.WATCH);
    }

    /** Takes over a placement that the engine came to without Ballast. Its plan file alone proves no switch. */
    static void followPlacement(ExpertJob job, Link link, Look look, News news) {
        EnginePlan plan = look.planOf(link.settings().coordinator(), job);
        boolean atRest = look.status() == EngineStatus.FREE || look.status() == EngineStatus.DONE;
        if (plan == null || !atRest || !Instance.faults(news.all()).isEmpty()) {
            return;
        }
        boolean switched = link.doubt() == Link.Doubt.SWITCH
                && news.all().stream().flatMap(Instance::unstaged).findAny().isEmpty();
        link.settleDoubt();
        if ((plan.isFromStart() || switched)
                && !Arrays.deepEquals(plan.placement(), job.live().experts())) {
            job.makeLive(new Placement(job.rankSet(), plan.placement()), null);
            job.effects()
                    .event(
                            "FASTDEPLOY_PLACEMENT",
                            "FastDeploy has %s, so placement version %d is what it holds now"
                                    .formatted(
                                            plan.isFromStart() ? "restarted" : "switched unseen", job.liveVersion()));
        }
    }

    /** FastDeploy starts every counter at 1, in dense layers too. */
    static long[][] withoutDenseLayers(ExpertJob job, long[][] loads) {
        job.settings().denseLayers().forEach(layer -> Arrays.fill(loads[layer], 0));
        return loads;
    }

    /** Stores each instance's answers, reports its new tokens, and records those that fall silent or come back. */
    private News take(ExpertJob job, Link link, Look look) {
        link.saw(look.status());
        long[][] fresh = new long[job.settings().layers()][job.settings().experts()];
        List<Instance> all = instances.of(job.name());
        List<String> reset = new ArrayList<>();
        for (Instance instance : all) {
            String faultBefore = instance.fault();
            boolean hadNoResult = instance.hasNoResult();
            instance.staging(requireNonNull(look.loadResults().get(instance.address())));
            Answer<long[][][]> counters = look.counters().get(instance.address());
            if (counters != null && instance.count(counters, fresh, job.now())) {
                reset.add(instance.address());
            }
            if (instance.hasNoResult() && !hadNoResult) {
                link.raiseDoubt(Link.Doubt.RESTART);
            }
            if (!Objects.equals(faultBefore, instance.fault())) {
                job.effects()
                        .event(
                                "FASTDEPLOY_INSTANCE",
                                "FastDeploy at "
                                        + requireNonNullElse(instance.fault(), instance.address() + " answers again"));
            }
        }
        if (Stream.of(withoutDenseLayers(job, fresh))
                .flatMapToLong(LongStream::of)
                .anyMatch(count -> count > 0)) {
            LoadIngestion.report(job, LoadReport.summed(fresh));
        }
        boolean fell = reset.contains(link.settings().coordinator());
        if (fell) {
            link.countersFell(job.now());
        }
        return new News(all, fell);
    }
}
