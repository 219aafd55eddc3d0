package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a plan for time does that a plan for balance does not, on generated counts. */
class TimePlanningTest {
    private static final Shape SHAPE = new Shape(2, 64, 8, 80, 2, 0);
    private static final long[][] LOADS = Workloads.skewed(new Random(1), 2, 64, 1);
    private static final long[][] LATER = Workloads.disturbed(new Random(2), LOADS, 0.4);

    private final Planner planner = new Planner(1);

    @Test
    void whereEachPickTravelsHotExpertsGoToEveryNodeAndSendersStayAtHome() {
        PlanRequest request = timed(LOADS, Exchange.PICK, 512, null, null);
        Plan balanced = planner.plan(PlanRequest.of(SHAPE, LOADS));

        Plan plan = planner.plan(request);

        int hottest = IntStream.range(0, 64)
                .boxed()
                .max(Comparator.comparingLong(expert -> LOADS[0][expert]))
                .orElseThrow();
        for (int sender = 0; sender < 8; sender++) {
            assertThat(SHAPE.nodeOf(plan.table().slot(0, sender, hottest) / 10)).isEqualTo(SHAPE.nodeOf(sender));
        }
        assertThat(plan.timing().after().total())
                .isBetween(
                        plan.timing().bound(),
                        0.85
                                * Scorer.of(request, balanced.placement(), null)
                                        .time()
                                        .total());
    }

    @Test
    void aVeryHotExpertIsSplitFurtherWhenItWouldFillItsLinks() {
        Shape shape = new Shape(1, 64, 16, 80, 2, 0);
        long[][] loads = Workloads.skewed(new Random(4), 1, 64, 1);
        loads[0][0] = Arrays.stream(loads[0]).sum() / 2;
        PlanRequest request = PlanRequest.of(shape, loads)
                .withDispatch(Dispatch.TABLE)
                .withBatch(4096, 8)
                .withCosts(new Costs(Exchange.PICK, 1, 0.01, 0, 0.46, 0.1, 0, null, null));

        Timing timing = planner.plan(request).timing();

        assertThat(timing.after().total()).isLessThan(1.5 * timing.bound());
    }

    @Test
    void whereReadsDominateATableLeavesSpareCopiesUnused() {
        PlanRequest request = timed(LOADS, Exchange.NONE, 64, null, null);

        Plan plan = planner.plan(request);

        long used = Arrays.stream(plan.table().slots()[0])
                .flatMapToInt(IntStream::of)
                .distinct()
                .count();
        assertThat(used).isLessThan(70);
        assertThat(plan.timing().after().total())
                .isLessThan(0.9 * plan.timing().before().total());
    }

    @Test
    void underATableSpareSlotsCostASmallBatchNothingAndAreReadyForALargeOne() {
        long[][] loads = Workloads.skewed(new Random(5), 58, 256, 0.6);
        Costs costs = new Costs(Exchange.PICK, 11, 0.07, 0, 0.47, 0.1, 0, null, null);
        Function<Integer, PlanRequest> withSlots = slots -> PlanRequest.of(new Shape(58, 256, 32, slots, 4, 0), loads)
                .withDispatch(Dispatch.TABLE)
                .withCosts(costs)
                .withBatch(256, 8);

        Plan small = planner.plan(withSlots.apply(384));
        Plan large = planner.plan(withSlots
                .apply(384)
                .withBatch(4096, 8)
                .withLive(small.placement())
                .withLiveTable(small.table())
                .withMaxMoves(0));

        assertThat(small.timing().after().total())
                .isLessThan(1.01
                        * planner.plan(withSlots.apply(256)).timing().after().total());
        assertThat(large.timing().after().total())
                .isLessThan(0.93 * large.timing().before().total());
    }

    @Test
    void aReplanTriesANewTableBeforeItMovesAWeightAndThenRests() {
        Plan first = planner.plan(timed(LOADS, Exchange.NONE, 8192, null, null));
        PlanRequest later = timed(LATER, Exchange.NONE, 8192, null, null)
                .withLive(first.placement())
                .withMaxMoves(0);

        Plan second = planner.plan(later.withLiveTable(first.table()));

        assertThat(second.placement()).isEqualTo(first.placement());
        assertThat(second.timing().after().total())
                .isLessThan(0.95 * second.timing().before().total());
        assertThat(second.timing().price()).isZero();
        assertThat(planner.plan(later.withLiveTable(second.table())).table()).isEqualTo(second.table());
    }

    @Test
    void movesMustRepayTheirTransferAndTheStall() {
        int cheap = movesAt(10.0, 0.0, 1000);

        assertThat(movesAt(3000.0, 0.0, 1000)).isBetween(1, cheap - 1);
        assertThat(movesAt(10.0, 1e6, 1000)).isZero();
        assertThat(movesAt(10.0, 1e6, 1_000_000)).isEqualTo(cheap);
    }

    @Test
    void theRoutersGroupsStayOnOneNodeOnlyWhereThatSavesCopies() {
        Shape shape = new Shape(1, 64, 8, 64, 4, 0);
        PlanRequest request = PlanRequest.of(shape, Workloads.skewed(new Random(3), 1, 64, 0.5))
                .withBatch(2048, 6)
                .withRouterGroups(8, 2);

        assertThat(groupsOnNodes(planner.plan(request.withCosts(costs(Exchange.NODE, null, null)))))
                .isLessThan(12);
        assertThat(groupsOnNodes(planner.plan(request.withCosts(costs(Exchange.PICK, null, null)))))
                .isGreaterThan(20);
    }

    @Test
    void withoutCostsATableBalancesTokens() {
        Plan plan = planner.plan(PlanRequest.of(SHAPE, LOADS).withDispatch(Dispatch.TABLE));

        assertThat(plan.balance()).isGreaterThan(0.995);
        assertThat(DispatchTable.ofSenders(plan.table().bySender(8))).isEqualTo(plan.table());
    }

    private int movesAt(Double transfer, Double stall, long horizon) {
        Plan first = planner.plan(timed(LOADS, Exchange.PICK, 512, null, null));
        return planner.plan(timed(LATER, Exchange.PICK, 512, transfer, stall)
                        .withLive(first.placement())
                        .withLiveTable(first.table())
                        .withMode(Mode.PRICED)
                        .withHorizon(horizon))
                .moves();
    }

    private static long groupsOnNodes(Plan plan) {
        return IntStream.range(0, 64)
                .map(slot -> slot / 16 * 8 + plan.placement()[0][slot] / 8)
                .distinct()
                .count();
    }

    private static PlanRequest timed(long[][] loads, Exchange unit, int batch, Double transfer, Double stall) {
        return PlanRequest.of(SHAPE, loads)
                .withDispatch(Dispatch.TABLE)
                .withBatch(batch, 6)
                .withCosts(costs(unit, transfer, stall));
    }

    private static Costs costs(Exchange unit, Double transfer, Double stall) {
        return new Costs(unit, 5, 0.03, 0, 0.5, 0.05, 0, transfer, stall);
    }
}
