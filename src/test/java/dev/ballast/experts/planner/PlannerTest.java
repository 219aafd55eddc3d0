package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PlannerTest {
    private static final Shape SHAPE = new Shape(4, 64, 8, 80, 2, 0);

    private final Planner planner = new Planner(2);
    private final Random random = new Random(7);
    private final long[][] loads = Workloads.skewed(random, 4, 64, 0.8);
    private final PlanRequest request = PlanRequest.of(SHAPE, loads);
    private final int[][] live = planner.plan(request).placement();

    @Test
    void aPlacementThatIsAlreadyGoodStays() {
        for (Mode mode : List.of(Mode.FRESH, Mode.REPLAN)) {
            assertThat(planner.plan(request.withLive(live).withMode(mode)).moves())
                    .isZero();
        }
    }

    @Test
    void theCurveRisesToThePlanAndSmallerBudgetsReachIt() {
        PlanRequest shifted =
                PlanRequest.of(SHAPE, Workloads.disturbed(random, loads, 0.5)).withLive(live);

        Plan plan = planner.plan(shifted);
        CurvePoint halfway = plan.curve().get(plan.curve().size() / 2);

        assertThat(plan.balance()).isGreaterThan(0.999);
        assertThat(plan.moves()).isLessThan(4 * 80 / 2);
        assertThat(plan.curve()).extracting(CurvePoint::balance).isSorted();
        assertThat(planner.plan(shifted.withMaxMoves(halfway.moves())).balance())
                .isGreaterThan(halfway.balance() - 0.003);
    }

    @Test
    void aReplanSplitsAnExpertThatAloneOverloadsARankEvenIfThePeakFirstRises() {
        Shape shape = new Shape(1, 1024, 256, 2048, 1, 0);
        long[][] before = Workloads.skewed(random, 1, 1024, 1);
        long[][] after = Workloads.skewed(random, 1, 1024, 1);

        Plan plan = planner.plan(PlanRequest.of(shape, after)
                .withLive(planner.plan(PlanRequest.of(shape, before)).placement())
                .withMaxMoves(600));

        assertThat(plan.balance()).isGreaterThan(0.995);
    }

    @Test
    void aDeadRankCostsOneMoveForEachExpertLostWithIt() {
        Plan plan = planner.plan(request.withLive(live).withDeadRanks(Set.of(3)).withMaxMoves(0));

        List<LostExpert> lost = new ArrayList<>();
        for (int layer = 0; layer < 4; layer++) {
            int[][] slots = Placements.slotsByExpert(live[layer], 64);
            for (int expert = 0; expert < 64; expert++) {
                if (Arrays.stream(slots[expert]).allMatch(slot -> slot / 10 == 3)) {
                    lost.add(new LostExpert(layer, expert));
                }
            }
        }
        assertThat(plan.fromDisk()).isNotEmpty().isEqualTo(lost);
        assertThat(plan.moves()).isEqualTo(lost.size());
        assertThat(plan.notes())
                .containsExactly("A valid placement needs " + lost.size() + " moves, more than the budget of 0.");
    }

    @Test
    void growingFillsOnlyTheNewRanks() {
        Shape larger = new Shape(4, 64, 10, 100, 2, 0);

        Plan plan = planner.plan(PlanRequest.of(larger, loads).withLive(live).withMaxMoves(0));

        assertThat(plan.moves()).isEqualTo(4 * 20);
        assertThat(plan.balance()).isGreaterThan(0.9);
    }

    @Test
    void aRankThatLeavesSendsItsExpertsUnlessItIsDead() {
        PlanRequest smaller = PlanRequest.of(new Shape(4, 64, 7, 70, 1, 0), loads)
                .withLive(live)
                .withMaxMoves(0);

        Plan leaving = planner.plan(smaller);

        assertThat(leaving.fromDisk()).isEmpty();
        assertThat(planner.plan(smaller.withDeadRanks(Set.of(7))).fromDisk())
                .isNotEmpty()
                .hasSize(leaving.moves());
    }

    /** Their hot experts have many copies that each nearly fill a rank. A search that stalls on those starts afresh. */
    @Test
    void theLargestLayersAreBalancedAgainWithFewMoves() {
        Shape largest = new Shape(8, Shape.MAX_EXPERTS, Shape.MAX_RANKS, Shape.MAX_SLOTS, 1, 0);
        Random seeded = new Random(1);
        Plan before = planner.plan(PlanRequest.of(largest, Workloads.skewed(seeded, 8, largest.experts(), 0.8)));

        Plan plan = planner.plan(PlanRequest.of(largest, Workloads.skewed(seeded, 8, largest.experts(), 0.8))
                .withLive(before.placement()));

        assertThat(plan.balance()).isGreaterThan(0.999);
        assertThat(plan.moves()).isLessThan(8 * largest.slots() * 3 / 10);
    }

    @Test
    void tooFewSurvivorsAreRefused() {
        assertThatThrownBy(() -> request.withDeadRanks(Set.of(0, 1)))
                .hasMessage("the 60 slots left on 6 ranks cannot hold 64 experts; 7 ranks would");
    }

    @Test
    void groupsSpanNodesRatherThanLetADeadRankStopTheJob() {
        Shape tied = new Shape(4, 64, 8, 80, 2, 2);

        Plan plan = planner.plan(PlanRequest.of(tied, loads).withDeadRanks(Set.of(0)));

        assertThat(plan.notes()).singleElement().asString().contains("lets groups span nodes");
    }

    @ParameterizedTest
    @CsvSource({
        "8, 80, 2, 5, 64 experts do not divide into 5 groups",
        "8, 80, 4, 2, 2 groups would leave some of the 4 nodes empty",
        "6, 66, 3, 4, the ties would put 32 experts on a node of 22 slots",
        "8, 80, 8, 8, the ties would leave a node only 8 experts for ranks of 10 slots"
    })
    void tiesThatTheNodesCannotHoldAreLoosenedWithANote(int ranks, int slots, int nodes, int groups, String cause) {
        Plan plan = planner.plan(PlanRequest.of(new Shape(4, 64, ranks, slots, nodes, groups), loads));

        assertThat(plan.notes()).containsExactly("This plan lets groups span nodes, because " + cause + ".");
        assertThat(plan.balance()).isGreaterThan(0.99);
    }

    @Test
    void tyingGroupsWaitsForABudgetThatAllowsIt() {
        PlanRequest tied = PlanRequest.of(new Shape(4, 64, 8, 80, 2, 4), loads).withLive(live);

        Plan plan = planner.plan(tied.withMaxMoves(50));

        assertThat(plan.moves()).isBetween(1, 50);
        assertThat(plan.notes()).singleElement().asString().startsWith("Groups span nodes in 3 layers");
        assertThat(planner.plan(tied).notes()).isEmpty();
    }

    @Test
    void aReplanExchangesGroupsWhenTwoHeavyOnesShareANode() {
        Shape tied = new Shape(1, 8, 4, 8, 2, 4);

        Plan plan = planner.plan(PlanRequest.of(tied, new long[][] {{9, 9, 9, 9, 1, 1, 1, 1}})
                .withLive(Placements.initial(tied)));

        assertThat(plan.balance()).isEqualTo(1);
        assertThat(plan.crossNodeMoves()).isEqualTo(4);
    }

    @Test
    void anEquallyGoodMoveWithinTheNodeIsPreferred() {
        long[][] uneven = {{5, 5, 3, 3, 3, 3, 5, 5}};
        Shape shape = new Shape(1, 8, 4, 8, 2, 0);

        Plan plan = planner.plan(PlanRequest.of(shape, uneven).withLive(Placements.initial(shape)));

        assertThat(plan.balance()).isEqualTo(1);
        assertThat(plan.moves()).isEqualTo(4);
        assertThat(plan.crossNodeMoves()).isZero();
    }

    @Test
    void theBoundNamesWhatLimitsIt() {
        Bound hot = bound(new Shape(1, 4, 4, 4, 1, 0), 1, 1, 7, 1);
        Bound spare = bound(new Shape(1, 5, 6, 6, 1, 0), 8, 8, 8, 3, 3);
        Bound group = bound(new Shape(1, 4, 2, 4, 2, 2), 1, 1, 3, 3);

        assertThat(hot.limit()).isEqualTo(Limit.HOT_EXPERT);
        assertThat(hot.balance()).isCloseTo(2.5 / 7, within(1e-9));
        assertThat(hot.explanation()).contains("expert 2 takes 70.0% of the tokens");
        assertThat(spare.limit()).isEqualTo(Limit.SPARE_SLOTS);
        assertThat(spare.balance()).isCloseTo(5.0 / 8, within(1e-9));
        assertThat(group.limit()).isEqualTo(Limit.HEAVY_GROUP);
        assertThat(group.explanation()).contains("group 1 takes 75.0% of the tokens");
        assertThat(bound(new Shape(1, 4, 2, 4, 1, 0), 1, 2, 3, 4).limit()).isEqualTo(Limit.NONE);
    }

    @ParameterizedTest
    @EnumSource(Mode.class)
    void progressCountsEachLayerOnce(Mode mode) {
        List<Integer> heard = new ArrayList<>();

        planner.plan(request.withLive(live).withMode(mode).withMaxMoves(9).withProgress(heard::add));

        assertThat(heard).containsExactly(1, 2, 3, 4);
    }

    private Bound bound(Shape shape, long... row) {
        return planner.plan(PlanRequest.of(shape, new long[][] {row})).bound();
    }
}
