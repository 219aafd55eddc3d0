package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FleetSimulationTest {
    @Test
    void everyInvariantHoldsWhateverGoesWrong() {
        Map<Replica.Outcome, Integer> outcomes = new EnumMap<>(Replica.Outcome.class);
        for (long seed = 0; seed < Integer.getInteger("seeds", 16); seed++) {
            try {
                new FleetSimulation(seed)
                        .run(400)
                        .forEach((outcome, count) -> outcomes.merge(outcome, count, Integer::sum));
            } catch (AssertionError | RuntimeException failure) {
                throw new AssertionError("seed " + seed + ": " + failure.getMessage(), failure);
            }
        }

        assertThat(outcomes.keySet())
                .as("the answers that the runs reached")
                .isEqualTo(EnumSet.complementOf(EnumSet.of(Replica.Outcome.PLANNING)));
    }
}
