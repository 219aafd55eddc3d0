package dev.ballast.experts.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementsTest {
    private static final Shape SHAPE = new Shape(1, 4, 2, 6, 1, 0);

    @Test
    void balanceIsTakenOverRanksAndNotOverLayers() {
        assertThat(Placements.balance(new long[][] {{100, 200}, {100, 200}}, new int[][] {{0, 1}, {0, 1}}, 2))
                .isEqualTo(0.75);
    }

    @Test
    void copiesShareTokensAndADeadRankIsLeftOutOfTheMean() {
        long[][] loads = {{6, 1, 3}};
        int[][] placement = {{0, 1, -1, -1, 0, 2}};

        assertThat(Placements.rankLoads(loads, placement, 3)[0]).containsExactly(4, 0, 6);
        assertThat(Placements.balance(loads, placement, 3)).isEqualTo(5.0 / 6);
        assertThat(Placements.slotsByExpert(placement[0], 3)).isDeepEqualTo(new int[][] {{0, 4}, {1}, {5}});
    }

    @Test
    void aMoveIsAnExpertThatIsNewToItsRank() {
        assertThat(Placements.moves(new int[][] {{0, 1, 2, 3}}, new int[][] {{1, 0, 2, 0, 3, 3, -1, -1}}, 2))
                .isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({
        "0 1 2 3 0, 'has 5 slots, but must have 6'",
        "0 1 2 3 0 4, 'slot 5 holds expert 4'",
        "0 1 2 3 0 0, expert 0 twice on rank 1",
        "0 1 2 0 1 -1, no copy of expert 3"
    })
    void anInvalidPlacementIsRefused(String row, String message) {
        int[][] placement = {
            Arrays.stream(row.split(" ")).mapToInt(Integer::parseInt).toArray()
        };

        assertThatThrownBy(() -> Placements.validate(SHAPE, placement)).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({
        "256, 3, 256, 1, 0, 256 slots do not divide among 3 ranks; 258 would",
        "256, 24, 240, 1, 0, 240 slots cannot hold 256 experts; 264 would",
        "8, 2, 18, 1, 0, at most 16 fit",
        "256, 32, 288, 5, 0, 4 nodes would do",
        "256, 0, 288, 1, 0, ranks is 0"
    })
    void anImpossibleShapeSaysWhatWouldFit(int experts, int ranks, int slots, int nodes, int groups, String message) {
        assertThatThrownBy(() -> new Shape(1, experts, ranks, slots, nodes, groups))
                .hasMessageContaining(message);
    }

    @Test
    void aRequestNamesWhatIsWrongWithIt() {
        PlanRequest request = PlanRequest.of(SHAPE, new long[1][4]);

        assertThatThrownBy(() -> PlanRequest.of(SHAPE, new long[][] {{1, -2, 3, 4}}))
                .hasMessageContaining("expert 1 has load -2");
        assertThatThrownBy(() -> request.withEarlier(List.<long[][]>of(new long[2][4])))
                .hasMessageContaining("2 layers");
        assertThatThrownBy(() -> request.withLive(new int[1][4])).hasMessageContaining("whole ranks of 3");
        assertThatThrownBy(() -> request.withDeadRanks(Set.of(2))).hasMessageContaining("dead rank 2 does not exist");
        assertThatThrownBy(() -> request.withMaxMoves(-1)).hasMessageContaining("must be 0 or more");
    }
}
