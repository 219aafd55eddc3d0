package dev.ballast.federation.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.federation.FederationServerTest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class AsynchronousRoundsTest extends FederationServerTest {
    @Test
    void slowWorkCountsInALaterRoundUntilItIsTooStale() {
        declare("'clientsPerRound': 1, 'concurrency': 3, 'maxStaleness': 2");
        register("quick", "slow", "stuck");
        report("quick", 1, 1);
        report("quick", 2, 1);
        assertThat(waitingFor()).containsExactly("quick", "slow", "stuck");
        assertThat(strategy("slow").get("round").asInt()).isEqualTo(1);

        JsonNode receipt = send("slow", 1);

        assertThat(receipt.toString()).contains("\"countedIn\":3", "\"staleness\":2");
        assertThat(send("slow", 1).toString()).contains("REPEATED", "\"countedIn\":3", "\"staleness\":2");
        assertThat(events()).contains("Round 3 completed with 1 result, without client stuck");
        assertThat(send("stuck", 1).get("detail").asString()).contains("staleness of 3 is past the limit of 2");

        String page = "//console" + base + "?search=";
        assertThat(api.get(page + "SLO").text())
                .contains(">2.000</td>", ">slow</td>")
                .doesNotContain(">quick</td>");
        assertThat(api.get(page + "%25").text()).contains("No client matches");
        assertThat(api.get(page + "%00").text()).contains("No client matches");
    }

    @Test
    void aFreePlaceIsFilledAtOnceAndAClientMayCountTwiceInOneRound() {
        declare("'clientsPerRound': 3, 'concurrency': 4, 'minClients': 1");
        register("a", "b", "c", "d", "e");
        report("a", 1, 1);
        assertThat(waitingFor()).containsExactly("b", "c", "d", "e");
        report("b", 1, 1);
        report("c", 1, 1);
        api.post(base + "/clients/a/leave", null).ok();
        api.post(base + "/clients/b/leave", null).ok();
        report("d", 1, 1);
        report("d", 2, 1);

        JsonNode first = api.get(base + "/rounds/2/updates?limit=1").ok();
        JsonNode second = api.get(
                        base + "/rounds/2/updates?cursor=" + first.get("next").asString())
                .ok();
        assertThat(first.get("items").findValuesAsString("staleness")).containsExactly("1");
        assertThat(second.get("items").findValuesAsString("staleness")).containsExactly("0");
        api.get(base + "/rounds/2/updates?cursor=d").refused(422);
    }

    @Test
    void resultsAreKeptWhileAModelIsAwaitedAndNewWorkStartsFromIt() {
        declare("'clientsPerRound': 1, 'concurrency': 3, 'awaitModel': true, 'initialModel': 'models/0'");
        register("a", "b", "c");
        report("a", 1, 1);
        assertThat(nextState("a")).isEqualTo("WAIT");
        assertThat(report("b", 1, 1)).isEqualTo("COUNTED");
        assertThat(api.post(base + "/rounds/2/close", null).refused(409)).contains("model of round 1");

        publish(1);
        assertThat(show().get("awaitedRound").asInt()).isEqualTo(2);
        publish(2);

        assertThat(strategy("a").get("model").asString()).isEqualTo("models/2");
        assertThat(strategy("c").get("model").asString()).isEqualTo("models/0");
    }

    @Test
    void aFrameworksOfferFillsPlacesAndClosesNothing() {
        declare("'clientsPerRound': 2, 'concurrency': 2, 'driver': 'FRAMEWORK'");
        assertThat(offer("a")).containsExactly("a");
        assertThat(offer("b")).containsExactly("a", "b");
        api.post(base + "/results", json("'results': {'a': {'round': 1}}")).ok();

        assertThat(offer("a", "c")).containsExactly("b", "c");
        assertThat(round(1).get("state").asString()).isEqualTo("OPEN");
        api.post(base + "/rounds", json("'candidates': ['a'], 'count': 1")).refused(422);
        api.post(base + "/pause", null).ok();
        assertThat(api.post(base + "/rounds", json("'candidates': ['a']")).refused(409))
                .contains("paused");
    }

    @Test
    void aJobCannotChangeBetweenTheTwoKindsOfRound() {
        declare("'clientsPerRound': 1, 'concurrency': 2");

        assertThat(api.put(base, json("'clientsPerRound': 1")).refused(409)).contains("with concurrency");
    }

    private JsonNode send(String id, int round) {
        return api.post(base + "/clients/" + id + "/results", Map.of("round", round))
                .ok();
    }

    private List<String> offer(String... ids) {
        return api.post(base + "/rounds", Map.of("candidates", ids))
                .ok()
                .get("training")
                .findValuesAsString("client");
    }
}
