package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.rules.planning.PlanTask;
import dev.ballast.experts.rules.planning.Proposal;
import dev.ballast.experts.rules.planning.Proposals;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One cycle of a replica, checked against its job.
 *
 * @param held what the engine holds now
 * @param target the ranks that the answer is for
 */
record Cycle(Placement held, RankSet target, long[][] counts, List<long[][]> steps, long @Nullable [][] rankLoads) {
    boolean hasLoad() {
        return Stream.of(counts).flatMapToLong(LongStream::of).anyMatch(count -> count > 0);
    }

    /** False when its ranks have changed or an expert is lost, so that it needs a plan whatever that gains. */
    boolean canServe(ExpertSettings settings) {
        if (!target.equals(held.rankSet())) {
            return false;
        }
        int[][] surviving = held.without(target.deadRanks());
        boolean allExperts = IntStream.of(settings.moeLayers())
                .allMatch(layer -> IntStream.of(surviving[layer])
                                .filter(expert -> expert != Placements.EMPTY)
                                .distinct()
                                .count()
                        == settings.experts());
        int layer = settings.moeLayers()[0];
        return allExperts
                && target.aliveRanks()
                        .allMatch(rank ->
                                IntStream.of(held.slotsOf(layer, rank)).anyMatch(expert -> expert != Placements.EMPTY));
    }

    /** Engines start with the same row in every layer, which no balancer would give. */
    boolean holdsStartUpLayout(ExpertSettings settings) {
        int[] layers = settings.moeLayers();
        return IntStream.of(layers).allMatch(layer -> Arrays.equals(held.experts()[layer], held.experts()[layers[0]]));
    }

    /** The layers in which some living rank has other experts than {@code planned}. Their order in its slots is the engine's affair. */
    long layersUnlike(Placement planned, ExpertSettings settings) {
        return IntStream.of(settings.moeLayers())
                .filter(layer -> planned.rankSet()
                        .aliveRanks()
                        .anyMatch(rank -> !Arrays.equals(
                                sorted(held.slotsOf(layer, rank)), sorted(planned.slotsOf(layer, rank)))))
                .count();
    }

    /** Mean over peak of what the living ranks really got. Null unless the engine said. */
    @Nullable
    Double measuredBalance() {
        if (rankLoads == null) {
            return null;
        }
        double totals = Stream.of(rankLoads)
                .flatMapToLong(LongStream::of)
                .asDoubleStream()
                .sum();
        double peaks = Stream.of(rankLoads)
                .mapToDouble(row -> LongStream.of(row).max().orElse(0))
                .sum();
        return peaks == 0
                ? null
                : Math.min(1, totals / Math.max(1, held.rankSet().aliveRanks().count()) / peaks);
    }

    /** What a replica's plans go by in the queue, so that one is made at a time. */
    static String subject(String replica) {
        return "replica " + replica;
    }

    /** Has a plan made in the background, from this cycle's steps and the job's history. */
    void planLater(
            ExpertJob job, String replica, Placement from, boolean afresh, BiConsumer<ExpertJob, Proposal> adopt) {
        Supplier<Proposal> planning = Proposals.prepare(job, from, target, afresh, steps);
        job.effects()
                .planLater(new PlanTask(
                        subject(replica),
                        job.settings().shadow()
                                ? PlanPriority.SHADOW
                                : canServe(job.settings()) ? PlanPriority.NORMAL : PlanPriority.FORCED,
                        PlanTask.bytesOf(job.settings(), 4 + steps.size()),
                        later -> Fleet.find(later, replica).isPresent(),
                        () -> {
                            Proposal proposal = Proposal.timed(planning);
                            return later -> adopt.accept(later, proposal);
                        },
                        (later, refusal) -> later.effects()
                                .event(
                                        "TRIGGER_REFUSED",
                                        "No plan for replica " + replica + ": " + refusal.getMessage())));
    }

    private static int[] sorted(int[] slots) {
        return IntStream.of(slots)
                .filter(expert -> expert != Placements.EMPTY)
                .sorted()
                .toArray();
    }
}
