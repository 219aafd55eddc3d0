package dev.ballast.experts.ranks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Ranks that obey their instructions meet seeded faults: lost replies, restarts, failures, cancels and deadlines. */
class DeliverySimulationTest extends ExpertServerTest {
    private final Map<Long, int[][]> versions = new HashMap<>();

    private final class Rank {
        private final int number;
        private int incarnation;
        private long version;
        private int[][] held;
        private int[][] staged;
        private long stagedFor;

        Rank(int number) {
            this.number = number;
            restart();
        }

        void restart() {
            JsonNode whole = api.put(path + "/ranks/" + number, fields("incarnation", ++incarnation))
                    .ok();
            held = overlay(new int[2][], whole);
            version = whole.get("placementVersion").asLong();
            staged = null;
        }

        void step(Random random) {
            JsonNode told = instruction(number);
            long id = told.get("rearrangement").asLong(0);
            String phase = switch (told.get("action").asString()) {
                case "STAGE" -> {
                    assertThat(told.get("placementVersion").asLong())
                            .as("a rank stages on top of the live placement")
                            .isEqualTo(version + 1);
                    staged = overlay(held.clone(), told);
                    stagedFor = id;
                    yield random.nextInt(15) == 0 ? "FAILED" : "STAGED";
                }
                case "SWITCH" -> {
                    assertThat(staged != null && stagedFor == id)
                            .as("a rank switches only to what it staged")
                            .isTrue();
                    held = staged;
                    version = told.get("placementVersion").asLong();
                    yield "SWITCHED";
                }
                case "ABORT" -> {
                    staged = null;
                    yield "ABORTED";
                }
                default -> null;
            };
            // The acknowledgement is lost, sent once, or retried.
            for (int times = phase == null ? 0 : Math.min(2, random.nextInt(5)); times > 0; times--) {
                ack(id, number, phase, "incarnation", incarnation).ok();
            }
        }

        void holdsItsVersion() {
            int[][] placement = versions.get(version);
            for (int layer = 0; layer < 2; layer++) {
                assertThat(held[layer]).isEqualTo(Arrays.copyOfRange(placement[layer], 3 * number, 3 * number + 3));
            }
        }
    }

    private static int[][] overlay(int[][] slots, JsonNode instruction) {
        instruction
                .get("layers")
                .forEach(part ->
                        slots[part.get("layer").asInt()] = Api.JSON.treeToValue(part.get("slots"), int[].class));
        return slots;
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2})
    void everyRankHoldsAPlacementThatWasLive(long seed) {
        Random random = new Random(seed);
        declare().ok();
        List<Rank> ranks = IntStream.range(0, 4).mapToObj(Rank::new).toList();

        for (int tick = 0; tick < 200; tick++) {
            Rank rank = ranks.get(random.nextInt(4));
            switch (tick % 8 == 0 ? -1 : random.nextInt(40)) {
                case -1 -> {
                    report(Stream.generate(() -> random.longs(8, 1, 30)
                                            .map(n -> n * n * n)
                                            .toArray())
                                    .limit(2)
                                    .toList())
                            .ok();
                    trigger("mode", "REPLAN");
                }
                case 0, 1 -> rank.restart();
                case 2 -> act(instruction(0).get("rearrangement").asLong(0), "cancel");
                case 3 -> time.pass(Duration.ofMinutes(6));
                default -> rank.step(random);
            }
            JsonNode live = api.get(path + "/placement").ok();
            int[][] placement = Api.JSON.treeToValue(live.get("placement"), int[][].class);
            assertThat(versions.computeIfAbsent(live.get("version").asLong(), key -> placement))
                    .as("a version never changes")
                    .isDeepEqualTo(placement);
            ranks.forEach(Rank::holdsItsVersion);
        }

        assertThat(versions)
                .as("the run must commit something to prove anything")
                .hasSizeGreaterThan(2);
    }
}
