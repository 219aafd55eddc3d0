package dev.ballast.federation.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.federation.FederationServerTest;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What a job gets when its owner leaves settings out. */
class SafeDefaultsTest extends FederationServerTest {
    private static final String[] SILOS = {"fast0", "fast1", "fast2", "slow0", "slow1", "slow2"};

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4, 6})
    void slowClientsCountAsOftenAndForAsManyIterationsAsFastOnes(int perRound) {
        declare("'minClients': 6, 'clientsPerRound': " + perRound);
        register(SILOS);

        Map<String, Integer> iterations = iterationsCountedIn(18);

        assertThat((double) iterations.get("slow") / iterations.get("fast")).isBetween(0.8, 1.25);
    }

    @Test
    void overSelectionWaitsForAClientThatItCutOffBefore() {
        declare("'clientsPerRound': 1, 'overSelection': 2, 'minClients': 2");
        register("fast", "slow");
        report("fast", 1, 1);
        assertThat(report("slow", 1, 1)).isEqualTo("LATE");

        report("fast", 2, 1);

        assertThat(waitingFor()).containsExactly("slow");
        assertThat(report("slow", 2, 1)).isEqualTo("COUNTED");
        assertThat(round(2).get("state").asString()).isEqualTo("COMPLETED");
    }

    @Test
    void aClientThatKeepsBeingLateIsNamedUntilItCounts() {
        declare("'clientsPerRound': 2, 'clientLease': '1d'");
        register("fast", "slow");
        for (int number = 1; number <= 3; number++) {
            assertThat(api.get("/jobs/" + job).text()).doesNotContain("lacks the data");
            report("fast", number, 1);
            time.pass(Duration.ofMinutes(11));
            assertThat(report("slow", number, 1)).isEqualTo("LATE");
        }

        assertThat(api.get("/jobs/" + job).text()).contains("lacks the data of client slow", "raise roundDeadline");
        assertThat(events()).anyMatch(event -> event.contains("last 3 updates of client slow"));
        report("slow", 4, 1);
        assertThat(api.get("/jobs/" + job).text()).doesNotContain("lacks the data");
    }

    @Test
    void aJobThatNamesAModelWaitsForTheNext() {
        declare("'clientsPerRound': 1, 'initialModel': 'models/0'");
        register("a");
        report("a", 1, 1);

        assertThat(nextState("a")).isEqualTo("WAIT");
    }

    @Test
    void aJobWaitsForModelsOnceItHasPublishedOne() {
        declare("'clientsPerRound': 1");
        register("a");
        report("a", 1, 1);
        report("a", 2, 1);
        publish(1);
        declare("'clientsPerRound': 1");
        report("a", 3, 1);

        assertThat(show().get("awaitedRound").asInt()).isEqualTo(2);
        publish(2);
        assertThat(nextState("a")).isEqualTo("WAIT");
        publish(3);
        assertThat(strategy("a").get("model").asString()).isEqualTo("models/3");
    }

    @Test
    void aJobThatWasToldNotToWaitNeverDoes() {
        declare("'clientsPerRound': 1, 'awaitModel': false, 'initialModel': 'models/0'");
        register("a");
        report("a", 1, 1);
        publish(1);
        api.put(base + "/aggregation", null).ok();
        report("a", 2, 1);

        assertThat(nextState("a")).isEqualTo("JOIN");
    }

    @Test
    void aPutKeepsTheGoalAndTheWaitAndItsEventNamesWhatChanged() {
        declare("'clientsPerRound': 2, 'rounds': 6, 'targetLoss': 0.1, 'awaitModel': true, 'iterations': 5");

        JsonNode settings =
                declare("'clientsPerRound': 2, 'roundDeadline': '20m'").get("settings");

        assertThat(settings.toString()).contains("\"rounds\":6", "\"targetLoss\":0.1", "\"awaitModel\":true");
        assertThat(events()).anyMatch(event -> event.contains("iterations, roundDeadline changed"));
    }

    @Test
    void aPatchChangesWhatItNamesAndTheDefaultsThatFollowIt() {
        declare("'clientsPerRound': 10, 'minClients': 12, 'iterations': 5");

        JsonNode settings = patch("'clientsPerRound': 2").get("settings");

        assertThat(settings.toString()).contains("\"quorum\":1", "\"minClients\":12", "\"iterations\":5");
        assertThat(api.send("PATCH", base, json("'quorum': 3")).refused(422)).contains("quorum is 3");
        api.send("PATCH", "/jobs/absent/federation", "{}").refused(404);
    }

    @Test
    void nullInAPatchLiftsAGoal() {
        declare("'clientsPerRound': 2, 'rounds': 5, 'targetLoss': 0.5");

        JsonNode settings = patch("'rounds': null").get("settings");

        assertThat(settings.hasNonNull("rounds")).isFalse();
        assertThat(settings.get("targetLoss").asDouble()).isEqualTo(0.5);
    }

    @Test
    void aResultWithoutSamplesWeighsAsItsClientRegistered() {
        declare("'clientsPerRound': 2");
        register("a", "b");
        api.post(base + "/clients/a/results", json("'round': 1, 'loss': 1, 'samples': 500"))
                .ok();
        api.post(base + "/clients/b/results", json("'round': 1, 'loss': 3")).ok();

        assertThat(round(1).get("loss").asDouble()).isEqualTo(2);
        assertThat(api.get(base + "/rounds/1/updates")
                        .ok()
                        .at("/items/1/result/samples")
                        .asInt())
                .isEqualTo(500);
    }

    @Test
    void evaluationsTakeTheTargetsOverFromTraining() {
        declare("'clientsPerRound': 1, 'initialModel': 'models/0', 'targetLoss': 0.5");
        register("a");
        for (int number = 1; number <= 3; number++) {
            assertThat(report("a", number, 0.1)).isEqualTo("COUNTED");
            publish(number);
            api.put(base + "/rounds/" + number + "/evaluation", Map.of("loss", number < 3 ? 2 : 0.4))
                    .ok();
        }

        assertThat(show().get("endReason").asString()).startsWith("in round 3, a loss of 0.4");
    }

    @Test
    void trainingMeetsTheTargetWhenNoEvaluationComes() {
        declare("'clientsPerRound': 1, 'initialModel': 'models/0', 'targetLoss': 0.5");
        register("a");
        for (int number = 1; number <= 2; number++) {
            report("a", number, 0.1);
            publish(number);
        }

        assertThat(state()).isEqualTo("FINISHED");
    }

    private JsonNode patch(String fields) {
        return api.send("PATCH", base, json(fields)).ok();
    }

    /** By the kind of client. The slow ones take five times as long, and so report last. */
    private Map<String, Integer> iterationsCountedIn(int rounds) {
        Map<String, Integer> counted = new HashMap<>();
        for (int number = 1; number <= rounds; number++) {
            List<String> chosen =
                    waitingFor().stream().sorted(Comparator.naturalOrder()).toList();
            for (String id : chosen) {
                int iterations = strategy(id).path("iterationNum").asInt(0);
                double seconds = iterations * (id.startsWith("slow") ? 0.5 : 0.1);
                Map<String, Object> result = Map.of("round", number, "loss", 1, "seconds", seconds);
                if (api.post(base + "/clients/" + id + "/results", result)
                        .ok()
                        .get("counted")
                        .asBoolean()) {
                    counted.merge(id.substring(0, 4), iterations, Integer::sum);
                }
            }
        }
        return counted;
    }
}
