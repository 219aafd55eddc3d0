package dev.ballast.experts.rules.ranks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransfersTest {
    private static Placement placement(int nodes, Set<Integer> dead, int... row) {
        return new Placement(
                new RankSet(new Shape(1, 2, row.length, row.length, nodes, 0), new TreeSet<>(dead)), new int[][] {row});
    }

    private static Transfers between(Placement from, Placement to) {
        return Transfers.between(from, to, new int[] {0}, rank -> true);
    }

    private static List<Integer> sources(Transfers transfers) {
        return IntStream.range(0, 8)
                .boxed()
                .flatMap(rank -> transfers.fetchesOf(0, rank).stream())
                .map(Fetch::sourceRank)
                .toList();
    }

    @Test
    void prefersTheReceiversNode() {
        Transfers transfers =
                between(placement(2, Set.of(), 0, 1, 1, 1, 0, 1, 1, 1), placement(2, Set.of(), 0, 0, 0, 1, 0, 0, 1, 1));

        assertThat(sources(transfers)).containsExactly(0, 0, 4);
        assertThat(transfers.crossNode()).isZero();
    }

    @Test
    void spreadsTheSendersWithinANode() {
        Transfers transfers =
                between(placement(1, Set.of(), 0, 0, 1, 1, 1, 1, 1, 1), placement(1, Set.of(), 0, 0, 0, 0, 0, 0, 1, 1));

        assertThat(sources(transfers)).containsExactly(0, 1, 0, 1);
    }

    @Test
    void neverFetchesFromADeadRank() {
        Transfers transfers = between(placement(1, Set.of(), 0, 1, 1), placement(1, Set.of(0), -1, 0, 1));

        assertThat(transfers.fetchesOf(0, 1)).containsExactly(new Fetch(0, 0, null, null));
        assertThat(transfers.fromDisk()).isOne();
    }
}
