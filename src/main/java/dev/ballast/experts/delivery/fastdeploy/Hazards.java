package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Why a trigger would harm the deployment. FastDeploy checks none of this itself. */
final class Hazards {
    /** It sums the counters in 32 bits, and they grow between Ballast's look and its gather. */
    private static final long NEAR_WRAP = Integer.MAX_VALUE / 10L * 9;

    /** Below the count at which a trigger is refused, so that this seldom happens. */
    private static final long CLEAR_FROM = Integer.MAX_VALUE / 4L * 3;

    /** A rank that has been told to load shows its old result while it plans. */
    private static final Duration PLANNING = Duration.ofSeconds(10);

    private static final Duration LONGEST_LOAD = Duration.ofMinutes(25);

    private Hazards() {}

    /** What rules out a trigger, as last seen. */
    static List<String> of(ExpertJob job, Link link, List<Instance> all) {
        List<String> hazards = lasting(job, link, all);
        if (largestCount(job, all) >= NEAR_WRAP) {
            hazards.add("its counters sum to 32 bits or nearly, which would spoil its plan; Ballast clears them");
        } else if (link.isClearing(job.now())) {
            hazards.add("its counters are being cleared, so it would plan from nothing; trigger again in a minute");
        }
        return hazards;
    }

    /** Those that last until an operator acts. */
    static List<String> lasting(ExpertJob job, Link link, List<Instance> all) {
        List<String> hazards = new ArrayList<>(missingRanks(job, all));
        // Its other loader loads nothing and reports success, and no call tells which one it has.
        if (!link.settings().safetensors()) {
            hazards.add("without model_use_safetensors it would switch its tables but not its weights; if every"
                    + " instance has that on, give the addresses again with \"safetensors\": true");
        }
        return hazards;
    }

    /** The switch goes to every rank, and one that was never told to load then waits for its weights for ever. */
    private static List<String> missingRanks(ExpertJob job, List<Instance> all) {
        int counted =
                all.stream().mapToInt(instance -> instance.loadResults().size()).sum();
        boolean allAnswered =
                all.stream().noneMatch(instance -> instance.loadResults().isEmpty());
        int declared = job.rankSet().shape().ranks();
        return !allAnswered || counted == declared
                ? List.of()
                : List.of("its instances have %s and the job has %d; give one address for each data-parallel rank"
                        .formatted(Words.count(counted, "rank"), declared));
    }

    static boolean needsClear(ExpertJob job, List<Instance> all) {
        return largestCount(job, all) >= CLEAR_FROM;
    }

    /**
     * The ranks that may still be loading for an earlier round. Such a rank would miss the next request, and then report
     * the earlier plan as staged. A result of 0 also means that a rank has loaded nothing since it started.
     */
    static List<String> stillLoading(ExpertJob job, Link link, List<Instance> all, Look look) {
        if (link.failedWithin(PLANNING, job.now())) {
            return List.of("the last round has only just failed");
        }
        boolean seemsUnused =
                all.stream().allMatch(Instance::hasNoResult) && !link.failedWithin(LONGEST_LOAD, job.now());
        return all.stream()
                .filter(instance -> {
                    EnginePlan plan = look.planOf(instance.address(), job);
                    return plan == null ? !seemsUnused : !(plan.isFromStart() && instance.hasNoResult());
                })
                .flatMap(instance -> instance.ranksAt(0).map(rank -> rank + " may still be loading"))
                .toList();
    }

    private static long largestCount(ExpertJob job, List<Instance> all) {
        return Stream.of(Instance.total(job, all))
                .flatMapToLong(LongStream::of)
                .max()
                .orElse(0);
    }
}
