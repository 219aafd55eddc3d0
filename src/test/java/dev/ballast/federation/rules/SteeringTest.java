package dev.ballast.federation.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.federation.FederationServerTest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class SteeringTest extends FederationServerTest {
    @Test
    void nobodyTrainsBeforeTheModelIsPublishedAndTheJobEndsWithItsLast() throws Exception {
        declare("'clientsPerRound': 1, 'rounds': 2, 'awaitModel': true, 'initialModel': 'models/0'");
        register("a");
        assertThat(strategy("a").get("model").asString()).isEqualTo("models/0");
        var cue = api.sendAsync("GET", base + "/aggregation?wait=50s", null);
        report("a", 1, 1);

        assertThat(cue.get(10, TimeUnit.SECONDS).text()).contains("\"round\":1", "models/0");
        assertThat(nextState("a")).isEqualTo("WAIT");
        publish(1);
        assertThat(strategy("a").get("model").asString()).isEqualTo("models/1");
        assertThat(api.with("Accept", "text/plain")
                        .get(base + "/clients/a/strategy")
                        .text())
                .contains("--model=models/1");

        report("a", 2, 1);
        assertThat(state()).isEqualTo("AGGREGATING");
        publish(2);
        assertThat(strategy("a").toString()).contains("FINISH", "models/2");
    }

    @Test
    void aRoundHasOneModelAndOnlyOnceItHasCompleted() {
        declare("'clientsPerRound': 1, 'awaitModel': true");
        register("a");
        assertThat(api.put(base + "/rounds/1/model", Map.of("uri", "early")).refused(409))
                .contains("is OPEN");
        report("a", 1, 1);
        api.put(base + "/rounds/1/model", Map.of("uri", "two\nlines")).refused(422);
        api.put(base + "/rounds/9/model", Map.of("uri", "absent")).refused(404);
        publish(1);
        List<String> before = events();

        publish(1);

        assertThat(events()).isEqualTo(before);
        assertThat(api.put(base + "/rounds/1/model", Map.of("uri", "other")).refused(409))
                .contains("models/1");
    }

    @Test
    void theWaitForAModelNamesTheAggregatorAndCostsNoClientAnything() {
        declare("'clientsPerRound': 1, 'awaitModel': true, 'modelDeadline': '20m', 'clientLease': '1h'");
        register("a");
        report("a", 1, 1);
        JsonNode client = api.get(base + "/clients/a").ok();
        time.pass(Duration.ofMinutes(15));
        assertThat(api.get("/jobs/" + job).text()).contains("min for the aggregator to publish the model of round 1");
        time.pass(Duration.ofMinutes(6));
        assertThat(show().get("endReason").asString())
                .isEqualTo("the aggregator published no model for round 1 within 20m");
        assertThat(api.get(base + "/clients/a").ok()).isEqualTo(client);

        assertThat(resume("").get("state").asString()).isEqualTo("AGGREGATING");
        publish(1);
        assertThat(strategy("a").get("round").asInt()).isEqualTo(2);
    }

    @Test
    void aTargetEndsTheJobOnceThatRoundsModelIsPublished() {
        declare("'clientsPerRound': 1, 'awaitModel': true, 'targetLoss': 0.5, 'targetSource': 'EVALUATION'");
        register("a");
        report("a", 1, 1);
        api.put(base + "/rounds/1/evaluation", Map.of("loss", 0.4)).ok();
        assertThat(state()).isEqualTo("AGGREGATING");
        publish(1);
        assertThat(show().get("endReason").asString()).contains("met the target");

        assertThat(resume("'targetLoss': 0.1").at("/settings/targetLoss").asDouble())
                .isEqualTo(0.1);
        assertThat(nextState("a")).isEqualTo("JOIN");
    }

    @Test
    void turningTheWaitOffReleasesTheJob() {
        declare("'clientsPerRound': 1, 'awaitModel': true");
        register("a");
        report("a", 1, 1);

        declare("'clientsPerRound': 1, 'awaitModel': false");

        assertThat(nextState("a")).isEqualTo("JOIN");
        assertThat(api.get(base + "/aggregation").refused(409)).contains("awaitModel");
    }

    @Test
    void aPauseStopsDeadlinesAndNewWorkButNotResults() {
        declare("'clientsPerRound': 1, 'clientLease': '30d'");
        register("a");
        api.post(base + "/pause", null).ok();
        time.pass(Duration.ofDays(2));

        assertThat(nextState("a")).isEqualTo("JOIN");
        assertThat(report("a", 1, 1)).isEqualTo("COUNTED");
        assertThat(nextState("a")).isEqualTo("WAIT");
        assertThat(api.get("/jobs/" + job).text()).contains("paused after 1 completed round");
        api.post(base + "/resume", null).ok();
        assertThat(strategy("a").get("round").asInt()).isEqualTo(2);
    }

    @Test
    void aFinishedJobIsExtendedWithWhatItKnowsAndWatchesItsClientsAgain() {
        declare("'clientsPerRound': 1, 'rounds': 1");
        register("a");
        report("a", 1, 0.25);
        assertThat(api.post(base + "/resume", null).refused(409)).contains("higher total");
        api.post(base + "/resume", json("'rounds': 0")).refused(422);
        api.post(base + "/pause", null).refused(409);

        resume("'rounds': 2");
        assertThat(resume("'rounds': 2").at("/round/number").asInt()).isEqualTo(2);

        assertThat(api.get(base + "/clients/a").ok().get("loss").asDouble()).isEqualTo(0.25);
        time.pass(Duration.ofMinutes(3));
        assertThat(events()).contains("Round 2 lost client a");
    }

    @Test
    void aFailedJobWaitsForItsClientsToComeBack() {
        declare("'clientsPerRound': 2, 'maxEmptyRounds': 1");
        register("a", "b");
        time.pass(Duration.ofMinutes(3));
        time.pass(Duration.ofMinutes(8));
        assertThat(state()).isEqualTo("FAILED");

        assertThat(resume("").get("emptyRounds").asInt()).isZero();
        assertThat(nextState("a")).isEqualTo("WAIT");
        assertThat(api.get("/jobs/" + job).text()).contains("1 of 2 clients back");
        assertThat(nextState("b")).isEqualTo("JOIN");
    }

    private JsonNode resume(String fields) {
        return api.post(base + "/resume", json(fields)).ok();
    }
}
