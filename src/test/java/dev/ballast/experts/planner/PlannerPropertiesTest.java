package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** What holds of every plan, on generated requests with awkward shapes, loads and live placements. */
class PlannerPropertiesTest {
    @Property(seed = "1", tries = 250, shrinking = ShrinkingMode.OFF)
    void everyPlanIsValidAndReportsTheTruth(@ForAll long seed) {
        PlanRequest request = anyRequest(new Random(seed));
        Shape shape = request.shape();
        Plan plan = new Planner(1).plan(request);

        for (int[] row : plan.placement()) {
            assertThat(experts(row, 0, row.length)).hasSize(shape.experts());
            for (int rank = 0; rank < shape.ranks(); rank++) {
                assertThat(onRank(shape, row, rank))
                        .hasSize(request.deadRanks().contains(rank) ? 0 : shape.slotsPerRank());
            }
        }
        assertThat(plan.balance())
                .isEqualTo(Scorer.of(request, plan.placement(), plan.table()).balance());
        assertThat(plan.balance()).isLessThanOrEqualTo(plan.bound().balance());
        assertThat(plan.curve()).hasSizeBetween(1, 64).endsWith(new CurvePoint(plan.moves(), plan.balance()));
        assertThat(plan.curve()).extracting(CurvePoint::moves).isSorted().doesNotHaveDuplicates();
        assertThat(plan.crossNodeMoves()).isBetween(0, plan.moves());
        if (shape.tied() && plan.notes().stream().noneMatch(note -> note.contains("span nodes"))) {
            assertTied(request, plan);
        }
        if (request.dispatch() == Dispatch.TABLE) {
            assertTheTableFits(request, plan);
        }
        if (plan.timing() != null) {
            assertThat(plan.timing().after().total())
                    .isFinite()
                    .isGreaterThanOrEqualTo(plan.timing().bound());
        }
        if (request.live() != null) {
            assertMovesAreCountedAndStayersKeepTheirSlots(request, plan);
        }
    }

    @Property(seed = "2", tries = 60, shrinking = ShrinkingMode.OFF)
    void threadsDoNotChangeAPlanAndPlanningChangesNoInput(@ForAll long seed) {
        PlanRequest request = anyRequest(new Random(seed));
        PlanRequest twin = anyRequest(new Random(seed));

        assertThat(new Planner(3).plan(request)).usingRecursiveComparison().isEqualTo(new Planner(1).plan(twin));
        PlanRequest untouched = anyRequest(new Random(seed));
        assertThat(request.live()).isEqualTo(untouched.live());
        assertThat(request.loads()).isEqualTo(untouched.loads());
    }

    @Property(seed = "3", tries = 150, shrinking = ShrinkingMode.OFF)
    void aReplanKeepsItsBudgetNeverLosesAndLeavesIdleLayersAlone(@ForAll long seed) {
        Random random = new Random(seed);
        Shape shape = anyShape(random);
        int[][] live = new Planner(1)
                .plan(PlanRequest.of(shape, anyLoads(random, shape)))
                .placement();
        long[][] loads = anyLoads(random, shape);
        Arrays.fill(loads[0], 0);
        int budget = random.nextInt(shape.slots());
        PlanRequest request =
                PlanRequest.of(shape, loads).withLive(live).withDispatch(Dispatch.values()[random.nextInt(3)]);

        Plan plan = new Planner(1).plan(request.withMaxMoves(budget));

        assertThat(plan.moves()).isLessThanOrEqualTo(budget);
        assertThat(plan.balance()).isGreaterThanOrEqualTo(plan.balanceBefore() - 1e-12);
        assertThat(plan.curve().get(0).balance()).isCloseTo(plan.balanceBefore(), within(1e-9));
        assertThat(plan.placement()[0]).isEqualTo(live[0]);
        assertThat(new Planner(1).plan(request.withMode(Mode.FRESH)).placement()[0])
                .isEqualTo(live[0]);
    }

    private static void assertTheTableFits(PlanRequest request, Plan plan) {
        int[][][] table = plan.table().bySender(request.shape().ranks());
        for (int layer = 0; layer < table.length; layer++) {
            int[] row = plan.placement()[layer];
            for (int[] slots : table[layer]) {
                assertThat(IntStream.of(slots).map(slot -> row[slot]).toArray())
                        .isEqualTo(IntStream.range(0, slots.length).toArray());
                assertThat(!request.sharedTable() || Arrays.equals(slots, table[layer][0]))
                        .isTrue();
            }
        }
    }

    private static void assertTied(PlanRequest request, Plan plan) {
        Shape shape = request.shape();
        int nodeSlots = shape.slots() / shape.nodes();
        for (int layer = 0; layer < shape.layers(); layer++) {
            if (request.live() != null && Layer.total(request.loads()[layer]) == 0) {
                continue;
            }
            long groupsOnNodes = 0;
            for (int first = 0; first < shape.slots(); first += nodeSlots) {
                groupsOnNodes += experts(plan.placement()[layer], first, first + nodeSlots).stream()
                        .map(expert -> expert * shape.groups() / shape.experts())
                        .distinct()
                        .count();
            }
            assertThat(groupsOnNodes).isEqualTo(shape.groups());
        }
    }

    private static void assertMovesAreCountedAndStayersKeepTheirSlots(PlanRequest request, Plan plan) {
        Shape shape = request.shape();
        int moves = 0;
        for (int layer = 0; layer < shape.layers(); layer++) {
            int[] before = request.live()[layer];
            int[] after = plan.placement()[layer];
            for (int slot = 0; slot < after.length; slot++) {
                if (onRank(shape, before, slot / shape.slotsPerRank()).contains(after[slot])) {
                    assertThat(before[slot]).isEqualTo(after[slot]);
                } else if (after[slot] != Placements.EMPTY) {
                    moves++;
                }
            }
        }
        assertThat(plan.moves()).isEqualTo(moves);
        if (request.mode() != Mode.FRESH) {
            assertThat(plan.notes().stream().anyMatch(note -> note.startsWith("A valid placement needs")))
                    .isEqualTo(moves > request.maxMoves());
        }
    }

    private static Set<Integer> onRank(Shape shape, int[] row, int rank) {
        return experts(row, rank * shape.slotsPerRank(), (rank + 1) * shape.slotsPerRank());
    }

    private static Set<Integer> experts(int[] row, int from, int to) {
        return IntStream.range(from, Math.min(to, row.length))
                .mapToObj(slot -> row[slot])
                .filter(expert -> expert != Placements.EMPTY)
                .collect(Collectors.toSet());
    }

    private static PlanRequest anyRequest(Random random) {
        Shape shape = anyShape(random);
        PlanRequest request = PlanRequest.of(shape, anyLoads(random, shape));
        if (random.nextInt(4) > 0) {
            int ranks = random.nextInt(3) > 0 ? shape.ranks() : 1 + random.nextInt(2 * shape.ranks());
            int[][] live = new int[shape.layers()][];
            Arrays.setAll(
                    live,
                    layer -> random.ints((long) ranks * shape.slotsPerRank(), -1, shape.experts())
                            .toArray());
            int[][][] slots = new int[shape.layers()][shape.experts()][];
            for (int[][] layer : slots) {
                Arrays.setAll(
                        layer,
                        expert -> random.ints(random.nextBoolean() ? 1 : ranks, -1, shape.slots())
                                .toArray());
            }
            request = request.withLive(random.nextInt(3) > 0 ? live : Placements.initial(shape))
                    .withLiveTable(new DispatchTable(slots));
        }
        if (random.nextInt(3) == 0) {
            request = request.withEarlier(Stream.generate(() -> anyLoads(random, shape))
                    .limit(1 + random.nextInt(4))
                    .toList());
        }
        if (random.nextBoolean()) {
            request = request.withMaxMoves(random.nextInt(2 * shape.slots()));
        }
        if (random.nextInt(8) == 0) {
            request = request.withSteps(Stream.generate(() -> anyLoads(random, shape))
                    .limit(1 + random.nextInt(4))
                    .toList());
        }
        if (random.nextInt(8) == 0) {
            int picks = 1 + random.nextInt(Math.min(4, shape.experts()));
            request = request.withRouting(
                    Workloads.routing(random, shape, picks, 1 + random.nextInt(200), 8, 1 + random.nextInt(40)));
        }
        if (random.nextInt(3) == 0) {
            request = request.withCosts(new Costs(
                            Exchange.values()[random.nextInt(4)],
                            random.nextInt(3),
                            0.1,
                            1,
                            random.nextInt(3),
                            random.nextInt(2),
                            0,
                            5.0,
                            10.0))
                    .withBatch(1 << random.nextInt(14), 1 + random.nextInt(Math.min(4, shape.experts())))
                    .withHorizon(1 + random.nextInt(100))
                    .withRouterGroups(shape.experts() % 2 == 0 ? 2 : 1, 1);
        }
        request = request.withDispatch(Dispatch.values()[random.nextInt(Dispatch.values().length)])
                .withSharedTable(random.nextInt(4) == 0);
        int spareRanks = (shape.slots() - shape.experts()) / shape.slotsPerRank();
        Set<Integer> dead = random.ints(random.nextInt(spareRanks + 1), 0, shape.ranks())
                .boxed()
                .collect(Collectors.toSet());
        return request.withDeadRanks(random.nextBoolean() ? dead : Set.of()).withMode(Mode.values()[random.nextInt(3)]);
    }

    private static Shape anyShape(Random random) {
        int nodes = 1 + random.nextInt(3);
        int ranks = nodes * (1 + random.nextInt(4));
        int size = 1 + random.nextInt(6);
        int groups = random.nextBoolean() ? 0 : nodes + random.nextInt(random.nextBoolean() ? 4 : 18);
        int experts = Math.max(1, groups) * (1 + random.nextInt(Math.max(1, ranks * size / Math.max(1, groups))));
        try {
            return new Shape(1 + random.nextInt(3), experts, ranks, ranks * size, nodes, groups);
        } catch (Refusal impossible) {
            return anyShape(random);
        }
    }

    private static long[][] anyLoads(Random random, Shape shape) {
        long[][] loads = Workloads.skewed(random, shape.layers(), shape.experts(), random.nextInt(4));
        for (long[] row : loads) {
            switch (random.nextInt(10)) {
                case 0 -> Arrays.fill(row, 0);
                case 1 -> Arrays.setAll(row, expert -> random.nextInt(2));
                case 2 -> Arrays.setAll(row, expert -> random.nextBoolean() ? Long.MAX_VALUE : 1);
                default -> {}
            }
        }
        return loads;
    }
}
