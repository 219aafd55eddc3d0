package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one poll has read, by address. An instance that was not asked for something is left out there.
 *
 * @param counters read before the status, so a switch that has reset them has ended by then
 */
record Look(
        Map<String, Answer<long[][][]>> counters,
        EngineStatus status,
        Map<String, Answer<int[]>> loadResults,
        Map<String, Answer<EnginePlan>> plans) {
    /** Null unless it was read, and has the job's shape. */
    @Nullable
    EnginePlan planOf(String address, ExpertJob job) {
        Answer<EnginePlan> answer = plans.get(address);
        EnginePlan plan = answer == null ? null : answer.value();
        return plan != null && plan.fits(job.rankSet().shape()) ? plan : null;
    }
}
