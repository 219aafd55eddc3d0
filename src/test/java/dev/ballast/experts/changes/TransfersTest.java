package dev.ballast.experts.changes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.Topology;
import dev.ballast.experts.planner.Shape;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransfersTest {
    private static Layout layout(int nodes, Set<Integer> dead, int... row) {
        return new Layout(
                new Topology(new Shape(1, 2, row.length, row.length, nodes, 0), new TreeSet<>(dead)),
                new int[][] {row});
    }

    private static List<Integer> sources(Transfers transfers) {
        return IntStream.range(0, 8)
                .boxed()
                .flatMap(rank -> transfers.of(0, rank).stream())
                .map(Fetch::sourceRank)
                .toList();
    }

    @Test
    void prefersTheReceiversNode() {
        Transfers transfers = Transfers.between(
                layout(2, Set.of(), 0, 1, 1, 1, 0, 1, 1, 1), layout(2, Set.of(), 0, 0, 0, 1, 0, 0, 1, 1));

        assertThat(sources(transfers)).containsExactly(0, 0, 4);
        assertThat(transfers.crossNode()).isZero();
    }

    @Test
    void spreadsTheSendersWithinANode() {
        Transfers transfers = Transfers.between(
                layout(1, Set.of(), 0, 0, 1, 1, 1, 1, 1, 1), layout(1, Set.of(), 0, 0, 0, 0, 0, 0, 1, 1));

        assertThat(sources(transfers)).containsExactly(0, 1, 0, 1);
    }

    @Test
    void neverFetchesFromADeadRank() {
        Transfers transfers = Transfers.between(layout(1, Set.of(), 0, 1, 1), layout(1, Set.of(0), -1, 0, 1));

        assertThat(transfers.of(0, 1)).containsExactly(new Fetch(0, 0, null, null));
        assertThat(transfers.fromDisk()).isOne();
    }
}
