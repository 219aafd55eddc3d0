package dev.ballast.experts.delivery.ranks;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class DeliverySimulationTest {
    @Test
    void noRankEverGetsWrongWeights() {
        Map<String, Integer> seen = new TreeMap<>();
        for (long seed = 0; seed < Long.getLong("ballast.seeds", 1_000); seed++) {
            try {
                new DeliverySimulation(seed, seen).run();
            } catch (AssertionError | RuntimeException broken) {
                throw new AssertionError("seed " + seed + ": " + broken, broken);
            }
        }
        System.out.println(seen);
        assertThat(List.of(
                        "AUTO DONE",
                        "MANUAL DONE",
                        "MANUAL FAILED",
                        "ROLLBACK DONE",
                        "TOPOLOGY DONE",
                        "TOPOLOGY CANCELLED",
                        "started with a rank behind",
                        "STAGE answered STAGED again",
                        "SWITCH answered FAILED",
                        "caught up"))
                .allSatisfy(
                        hardCase -> assertThat(seen.get(hardCase)).as(hardCase).isGreaterThan(50));
    }
}
