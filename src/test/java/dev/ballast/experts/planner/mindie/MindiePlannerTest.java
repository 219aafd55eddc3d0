package dev.ballast.experts.planner.mindie;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** All loads are made up. The comparison with MindIE-SD's own code is in the Python tests. */
class MindiePlannerTest {
    private static final double ROUNDING = 1 + 1e-8;

    private record Case(int experts, int ranks, int maxSwaps, long[][] traffic, Board live) {
        static Case of(long seed) {
            Random random = new Random(seed);
            int ranks = 1 + random.nextInt(6);
            int block = 1 + random.nextInt(5);
            int experts = ranks * block;
            int width = Math.min(experts, block + random.nextInt(3));
            long[][] traffic = new long[ranks][experts];
            long[] demand = new long[experts];
            for (int expert = 0; expert < experts; expert++) {
                int heat = random.nextInt(5) == 0 ? 1 : 1 << (8 + random.nextInt(8));
                for (long[] row : traffic) {
                    row[expert] = random.nextInt(heat);
                    demand[expert] += row[expert];
                }
            }
            int[] held = IntStream.range(0, ranks * width)
                    .map(slot -> slot % width < block ? slot / width * block + slot % width : -1)
                    .toArray();
            return new Case(experts, ranks, random.nextInt(6), traffic, new Board(demand, ranks, held));
        }

        Board plan(MindieMode mode, Board from) {
            return live.with(new MindiePlanner(mode, experts, ranks, maxSwaps)
                    .plan(traffic, from.row())
                    .row());
        }
    }

    @Test
    void anExchangeKeepsTheSlotsOfTheSwappedExperts() {
        long[] counts = {900, 700, 100, 50, 40, 30, 20, 10};

        LayerPlan plan = new MindiePlanner(MindieMode.EX, 8, 2, 5)
                .plan(new long[][] {counts, counts}, new int[] {0, 1, 2, 3, 4, 5, 6, 7});

        assertThat(plan.row()).containsExactly(4, 1, 2, 3, 0, 5, 6, 7);
    }

    @Test
    void anExchangeIgnoresAGapBelowAHundredTokens() {
        MindiePlanner planner = new MindiePlanner(MindieMode.EX, 4, 2, 5);
        int[] held = {0, 1, 2, 3};

        assertThat(planner.plan(new long[][] {{50, 49, 0, 0}, {50, 49, 0, 0}}, held)
                        .row())
                .isSameAs(held);
        assertThat(planner.plan(new long[][] {{50, 50, 0, 0}, {50, 50, 0, 0}}, held)
                        .row())
                .isNotEqualTo(held);
    }

    @Test
    void spareSlotsBuyLocalTrafficAndStayEmptyWithoutIt() {
        long[][] traffic = {{900, 800, 700, 0}, {0, 0, 0, 50}};

        int[] row = new MindiePlanner(MindieMode.A2A, 4, 2, 0)
                .plan(traffic, new int[] {0, 1, -1, 2, 3, -1})
                .row();

        assertThat(Arrays.copyOf(row, 3)).containsExactlyInAnyOrder(0, 1, 2);
        assertThat(Arrays.copyOfRange(row, 3, 6)).contains(3, -1);
    }

    @Test
    void routesStayAtHomeOrSpreadOverTheHolders() {
        assertThat(MindiePlanner.routes(new int[] {0, 0, 1, 2}, 3, 4))
                .isDeepEqualTo(new int[][] {{0, 2, 3}, {1, 2, 3}, {0, 2, 3}, {1, 2, 3}});
    }

    @Property(seed = "5", tries = 300)
    void eachModeIsNoWorseThanItsGreedyRule(@ForAll long seed) {
        Case c = Case.of(seed);

        LocalitySearch locality = new LocalitySearch(c.traffic());
        assertThat(locality.local(c.plan(MindieMode.A2A, c.live())))
                .isGreaterThanOrEqualTo(locality.local(locality.greedy(c.live())));
        assertThat(c.plan(MindieMode.AG, c.live()).peak())
                .isLessThanOrEqualTo(PeakLoadSearch.greedy(c.live()).peak() * ROUNDING);

        Board full = SwapSearch.filled(c.live());
        Board exchanged = c.plan(MindieMode.EX, full);
        Board greedy = full.gap() < 100.0 * c.ranks() ? full : new SwapSearch(c.maxSwaps()).greedy(full);
        assertThat(exchanged.peak()).isLessThanOrEqualTo(greedy.peak() * ROUNDING);
        assertThat(exchanged.gap()).isLessThanOrEqualTo(greedy.gap() + 2 * full.rounding());
        assertThat(IntStream.range(0, full.slots())
                        .filter(slot -> full.at(slot) != exchanged.at(slot))
                        .count())
                .isLessThanOrEqualTo(2L * c.maxSwaps());
    }

    @Property(seed = "6", tries = 200)
    void aLostExpertComesBackInEveryMode(@ForAll long seed, @ForAll MindieMode mode) {
        Case c = Case.of(seed);
        Board broken = SwapSearch.filled(c.live());
        IntStream.range(0, broken.slots()).filter(slot -> broken.at(slot) == 0).forEach(slot -> broken.put(slot, -1));

        assertThat(c.plan(mode, broken).isComplete()).isTrue();
    }

    @Property(seed = "7", tries = 200)
    void theSameLoadsStopChangingALayer(@ForAll long seed, @ForAll MindieMode mode) {
        Case c = Case.of(seed);
        Board board = c.live();
        for (int round = 0; round < 20; round++) {
            board = c.plan(mode, board);
        }

        assertThat(c.plan(mode, board).row()).isEqualTo(board.row());
    }
}
