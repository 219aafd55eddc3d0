package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.experts.planner.cost.ExpectedTime;
import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.layer.Layer;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.Table;
import dev.ballast.experts.planner.search.Annealing;
import dev.ballast.experts.planner.search.Objective;
import dev.ballast.experts.planner.workload.Demand;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The running score, beside a score from scratch after each change and each undo of a real search. */
class ObjectiveTest {
    private static final Shape SHAPE = new Shape(1, 16, 9, 27, 3, 0);

    @ParameterizedTest
    @EnumSource(Dispatch.class)
    void theRunningScoreIsTheScoreFromScratch(Dispatch dispatch) {
        Random random = new Random(dispatch.ordinal());
        Routing routing = Workloads.routing(random, SHAPE, 3, 512, 16, 64);
        for (Exchange unit : Exchange.values()) {
            PlanRequest request = PlanRequest.of(SHAPE, routing.counts(16))
                    .withRouting(routing)
                    .withCosts(new Costs(unit, 1, 0.1, 0, 0.4, 0.3, 0, null, null));
            RankDomains ranks = RankDomains.of(SHAPE, random.nextBoolean() ? Set.of(4) : Set.of(), dispatch, 64);
            Layer layer = new Layer(ranks, Layer.weights(request.loads()[0], ranks.ranks), 0);
            Demand demand = new Demand(request, 0, layer.weight, null, ranks.senders);
            Row row = new Row(ranks, 16, layer.freshRow(), null);
            Table table =
                    dispatch == Dispatch.TABLE ? new Table(row, Table.Style.values()[unit.ordinal()], null) : null;
            Checked objective =
                    new Checked(new ExpectedTime(request, ranks, demand), new ExpectedTime(request, ranks, demand));

            new Annealing(objective, row, table, null).cool(0.5, 0, 320);

            assertThat(objective.commits).isGreaterThan(10);
            assertThat(objective.undos).isGreaterThan(10);
        }
    }

    /** Compares before it weighs, when the row has followed the last change or its undoing. */
    private static final class Checked implements Objective {
        private final Objective running;
        private final Objective scratch;
        private Row row;
        private Table table;
        private double expected;
        private double added;
        int commits;
        int undos;

        Checked(Objective running, Objective scratch) {
            this.running = running;
            this.scratch = scratch;
        }

        @Override
        public void start(Row newRow, Table newTable) {
            row = newRow;
            table = newTable;
            running.start(row, table);
            expected = running.value();
        }

        @Override
        public double weigh(Change change) {
            scratch.start(row, table);
            assertThat(running.value()).isCloseTo(scratch.value(), within(1e-4)).isCloseTo(expected, within(1e-4));
            expected = running.value();
            added = running.weigh(change);
            return added;
        }

        @Override
        public void commit() {
            running.commit();
            expected += added;
            commits++;
        }

        @Override
        public void undo() {
            running.undo();
            undos++;
        }

        @Override
        public double value() {
            return running.value();
        }

        @Override
        public double guess(int slot, int other) {
            return running.guess(slot, other);
        }

        @Override
        public double pressure(int rank) {
            return running.pressure(rank);
        }

        @Override
        public double typicalChange() {
            return running.typicalChange();
        }

        @Override
        public double barrier() {
            return running.barrier();
        }
    }
}
