package dev.ballast.federation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.transactions.IdempotencyKeys;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class FrameworkTest extends FederationServerTest {
    @Test
    void aFrameworkChoosesAmongItsCandidatesAndReportsInBulk() {
        declare("'clientsPerRound': 2, 'overSelection': 1, 'driver': 'FRAMEWORK', 'rounds': 2");
        List<String> first = training(choose("'candidates': ['a', 'b', 'c', 'a']"));
        assertThat(first).hasSize(2).doesNotHaveDuplicates();

        JsonNode reply = api.post(
                        base + "/results",
                        Map.of(
                                "results",
                                new TreeMap<>(Map.of(
                                        first.get(0),
                                        Map.of("round", 1, "loss", 1),
                                        first.get(1),
                                        Map.of("round", 1, "failure", "crashed"),
                                        "stranger",
                                        Map.of("round", 1)))))
                .ok();
        assertThat(reply.get("receipts").findValuesAsString("outcome"))
                .containsExactly("COUNTED", "FAILED", "UNASSIGNED");
        assertThat(training(reply)).hasSize(1).doesNotContainAnyElementsOf(first);

        assertThat(training(choose("'candidates': ['b', 'c', 'd'], 'count': 5")))
                .containsExactly("b", "c", "d");
        assertThat(round(1).get("state").asString()).isEqualTo("COMPLETED");
        assertThat(reason("a")).isEqualTo("Not chosen for round 2: the framework did not offer it");

        report("d", 2, 1);
        JsonNode last = choose("'candidates': ['a']");
        assertThat(last.get("state").asString()).isEqualTo("FINISHED");
        assertThat(training(last)).isEmpty();
    }

    @Test
    void aRetryOpensNoSecondRound() {
        declare("'clientsPerRound': 1, 'overSelection': 1, 'driver': 'FRAMEWORK'");
        api = api.with(IdempotencyKeys.HEADER, "once");

        assertThat(choose("'candidates': ['a', 'b']").get("training"))
                .isEqualTo(choose("'candidates': ['a', 'b']").get("training"));
        assertThat(show().at("/round/number").asInt()).isEqualTo(1);
        api.post(base + "/rounds", json("'candidates': ['c', 'd']")).refused(409);
    }

    @Test
    void aKeyTellsApartCandidatesWhoseHashCodesAreEqual() {
        declare("'clientsPerRound': 1, 'driver': 'FRAMEWORK'");
        api = api.with(IdempotencyKeys.HEADER, "once");
        choose("'candidates': ['client-1', 'client-4']");
        assertThat(api.post(base + "/rounds", json("'candidates': ['client-2', 'client-3']"))
                        .refused(409))
                .contains("another body");
    }

    @Test
    void theFilterAndARoundsOwnDeadlineApply() {
        declare("'clientsPerRound': 2, 'driver': 'FRAMEWORK', 'labels': {'gpu': 'yes'}, 'startDeadline': '1h'");

        assertThat(training(choose(
                        "'candidates': ['a', 'b'], 'info': {'b': {'labels': {'gpu': 'yes'}}}, 'deadline': '30s'")))
                .containsExactly("b");
        time.pass(Duration.ofSeconds(31));
        assertThat(round(1).get("state").asString()).isEqualTo("EMPTY");
        time.pass(Duration.ofMinutes(61));
        assertThat(show().get("endReason").asString()).isEqualTo("the framework opened no round for 1h");
    }

    @Test
    void theTwoDriversDoNotMix() {
        declare("'clientsPerRound': 1");

        assertThat(api.post(base + "/rounds", json("'candidates': ['a']")).refused(409))
                .contains("FRAMEWORK");
        assertThat(api.put(base, json("'clientsPerRound': 1, 'driver': 'FRAMEWORK'"))
                        .refused(409))
                .contains("cannot change");
    }

    @Test
    void aBadCandidateLeavesTheOpenRoundAlone() {
        declare("'clientsPerRound': 1, 'driver': 'FRAMEWORK'");
        choose("'candidates': ['a']");

        api.post(base + "/rounds", json("'candidates': ['no spaces']")).refused(422);
        api.post(base + "/rounds", json("'candidates': ['a'], 'info': {'b': {}}"))
                .refused(422);
        api.post(base + "/rounds", json("'candidates': ['a'], 'info': {'a': {'samples': -1}}"))
                .refused(422);
        api.post(base + "/results", json("'results': {'a': {'loss': 1}}")).refused(422);
        api.post(base + "/results", json("'results': {'a': null}")).refused(422);
        assertThat(waitingFor()).containsExactly("a");
    }

    private JsonNode choose(String fields) {
        return api.post(base + "/rounds", json(fields)).ok();
    }

    private static List<String> training(JsonNode progress) {
        return progress.get("training").findValuesAsString("client");
    }
}
