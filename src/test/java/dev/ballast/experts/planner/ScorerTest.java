package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The time of a step: by hand for a few tokens, and from counts beside sending tokens that are drawn from them. */
class ScorerTest {
    /** Two nodes of two ranks, with experts 2r and 2r + 1 on rank r. */
    private static final Shape SHAPE = new Shape(1, 8, 4, 8, 2, 0);
    /** Rank 0 sends the first token, to ranks 2 and 3. The others' tokens stay at home, but for rank 3's to rank 2. */
    private static final Routing TOKENS =
            new Routing(1, 3, new short[] {4, 5, 6, 2, 3, -1, 4, 5, -1, 4, 5, 6, /* no whole step: */ 0, 1, 2}, 4);

    @ParameterizedTest
    @CsvSource({
        "NONE, 10, 1, 0",
        "PICK, 10, 1, 30",
        "RANK, 10, 1, 20",
        "NODE, 10, 1, 10",
        "PICK, 1, 10, 20",
        "NODE, 1, 10, 10"
    })
    void theUnitSaysHowManyCopiesTravel(Exchange unit, double network, double link, double busiestPort) {
        PlanRequest request = PlanRequest.of(SHAPE, TOKENS.counts(8))
                .withRouting(TOKENS)
                .withCosts(new Costs(unit, 5, 2, 100, network, link, 1000, null, null));

        Scorer scorer = Scorer.of(request, Placements.initial(SHAPE), null);

        // Rank 2 has two slots of three picks each, which outlast their reads.
        assertThat(scorer.time()).isEqualTo(new StepTime(112, 1000 + busiestPort, 1112 + busiestPort));
        assertThat(scorer.hops()).isEqualTo(0.25);
        assertThat(scorer.stepBalance()).isEqualTo(2.5 / 6);
    }

    @ParameterizedTest
    @CsvSource({
        "NONE, EVEN, 1",
        "NONE, EVEN, 9",
        "NONE, HASH, 24",
        "NONE, TABLE, 96",
        "PICK, NEAREST, 9",
        "PICK, MODULO, 64",
        "PICK, TABLE, 512",
        "PICK, RANDOM, 16",
        "RANK, EVEN, 256",
        "RANK, TABLE, 10",
        "NODE, NEAREST, 256",
        "NODE, MODULO, 32"
    })
    void countsAndStepsGiveTheTimeOfTokensDrawnFromThem(Exchange unit, Dispatch dispatch, int batch) {
        Shape shape = new Shape(1, 64, 8, 80, 2, 0);
        Random random = new Random(batch);
        Routing routing =
                Workloads.drawn(random, Workloads.skewed(random, 1, 64, 1), 4, Math.max(2048, 32 * batch), batch);
        PlanRequest counts = PlanRequest.of(shape, routing.counts(64))
                .withDispatch(dispatch)
                .withBatch(batch, 4)
                .withCosts(new Costs(unit, 4, 0.1, 10, 0.5, 0.2, unit == Exchange.NONE ? 0 : 10, null, null));
        Plan plan = new Planner(1).plan(counts.withCosts(null));

        double sent = total(counts.withRouting(routing), plan);

        assertThat(total(counts, plan)).isCloseTo(sent, withinPercentage(3));
        assertThat(total(counts.withSteps(Workloads.steps(routing, 64)), plan)).isCloseTo(sent, withinPercentage(3));
        assertThat(Scorer.of(counts, plan.placement(), null).timeBound()).isLessThan(sent);
    }

    @Test
    void whatIsNotKnownIsNull() {
        PlanRequest request = PlanRequest.of(SHAPE, TOKENS.counts(8)).withBatch(4, 3);
        PlanRequest timed = request.withCosts(new Costs(Exchange.PICK, 5, 2, 0, 1, 1, 0, null, null));

        assertThat(new Planner(1).plan(request).timing()).isNull();
        assertThat(Scorer.of(timed, new int[][] {{0, 1, 2, 3, 4, 5, -1, -1}}, null)
                        .time())
                .isNull();
        assertThat(timed.costs().price(Placements.initial(SHAPE), new int[][] {{7, 6, 5, 4, 3, 2, 1, 0}}, 2))
                .isNull();
    }

    @Test
    void aRearrangementTakesItsStallAndEachLayersBusiestReceiver() {
        Costs costs = new Costs(Exchange.NONE, 1, 1, 0, 0, 0, 0, 10.0, 500.0);
        int[][] from = {{0, 1, 2, 3}, {0, 1, 2, 3}};

        assertThat(costs.price(from, new int[][] {{2, 3, 0, 1}, {0, 2, 1, 3}}, 2))
                .isEqualTo(530);
        assertThat(costs.price(from, new int[][] {{1, 0, 2, 3}, {0, 1, 2, 3}}, 2))
                .isZero();
    }

    @Test
    void costsThatMakeNoSenseAreRefused() {
        assertThatThrownBy(() -> new Costs(Exchange.PICK, 1, 1, 0, Double.NaN, 0, 0, null, null))
                .hasMessageStartingWith("networkToken is NaN");
        assertThatThrownBy(() -> new Planner(1)
                        .plan(PlanRequest.of(SHAPE, TOKENS.counts(8))
                                .withCosts(new Costs(Exchange.PICK, 1, 1, 0, 0, 0, 0, null, null))))
                .hasMessageContaining("give the batch");
    }

    private static double total(PlanRequest request, Plan plan) {
        return Scorer.of(request, plan.placement(), plan.table()).time().total();
    }
}
