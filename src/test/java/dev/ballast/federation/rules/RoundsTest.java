package dev.ballast.federation.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.federation.FederationServerTest;
import dev.ballast.platform.Durations;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class RoundsTest extends FederationServerTest {
    @Test
    void theFirstRoundWaitsForMinClientsAndTheJobEndsAtItsRoundCount() {
        declare("'clientsPerRound': 2, 'overSelection': 1, 'minClients': 3, 'rounds': 2");
        register("a", "b");
        assertThat(nextState("a")).isEqualTo("WAIT");
        assertThat(api.get("/jobs/" + job).text()).contains("2 of 3 clients have registered");

        register("18446744073709551615");
        for (int number = 1; number <= 2; number++) {
            List<String> chosen = waitingFor();
            assertThat(chosen).hasSize(2);
            for (String id : chosen) {
                JsonNode told = strategy(id);
                assertThat(told.get("nextState").asString()).isEqualTo("JOIN");
                assertThat(told.get("round").asInt()).isEqualTo(number);
                assertThat(told.get("iterationNum").asInt()).isPositive();
                assertThat(Durations.parse(told.get("timeLeft").asString()))
                        .isBetween(Duration.ofMinutes(8), Duration.ofMinutes(10));
                assertThat(report(id, number, 0.5)).isEqualTo("COUNTED");
            }
        }

        assertThat(nextState("a")).isEqualTo("FINISH");
        assertThat(strategy("stranger").get("reason").asString()).isEqualTo("it completed its 2 rounds");
        assertThat(metrics()).anyMatch(line -> line.matches("ballast_federation_results_total.*counted.* 4.0"));
        assertThat(metrics()).anyMatch(line -> line.matches("ballast_federation_loss.* 0.5"));
    }

    @Test
    void aRoundsFiguresAreWeightedBySamplesAndCanEndTheJob() {
        declare("'clientsPerRound': 2, 'targetAccuracy': 0.8");
        register("a", "b");
        api.post(base + "/clients/a/results", json("'round': 1, 'loss': 1, 'accuracy': 0.9, 'samples': 300"))
                .ok();
        api.post(base + "/clients/b/results", json("'round': 1, 'loss': 2, 'accuracy': 0.6, 'samples': 100"))
                .ok();

        assertThat(round(1).get("loss").asDouble()).isEqualTo(1.25);
        assertThat(show().get("endReason").asString())
                .isEqualTo("in round 1, an accuracy of 0.8250 met the target of 0.8");
    }

    @Test
    void anEvaluationEndsTheJobOnlyWhenItIsTheTargetsSource() {
        declare("'clientsPerRound': 1, 'targetLoss': 0.3, 'targetSource': 'EVALUATION'");
        register("a");
        assertThat(api.put(base + "/rounds/1/evaluation", json("'loss': 0.2")).refused(409))
                .contains("still open");
        report("a", 1, 0.1);
        assertThat(nextState("a")).isEqualTo("JOIN");

        api.put(base + "/rounds/1/evaluation", json("'loss': 0.2")).ok();

        assertThat(nextState("a")).isEqualTo("FINISH");
        assertThat(round(2).get("state").asString()).isEqualTo("CANCELLED");
    }

    @Test
    void aRepeatedOrLateResultCountsNoMore() {
        declare("'clientsPerRound': 2, 'overSelection': 1.5, 'minClients': 3");
        register("a", "b", "c");
        assertThat(report("a", 1, 1)).isEqualTo("COUNTED");
        assertThat(report("a", 1, 9)).isEqualTo("REPEATED");
        assertThat(report("b", 1, 3)).isEqualTo("COUNTED");

        assertThat(waitingFor()).containsExactly("a", "b");
        assertThat(reason("c")).isEqualTo("Not chosen for round 2: it was still busy with round 1");
        assertThat(api.post(base + "/clients/c/heartbeat", null)
                        .ok()
                        .get("nextState")
                        .asString())
                .isEqualTo("WAIT");
        assertThat(report("c", 1, 9)).isEqualTo("LATE");
        assertThat(report("c", 1, 9)).isEqualTo("REPEATED");

        assertThat(round(1).get("loss").asDouble()).isEqualTo(2);
        assertThat(round(1).get("late").asInt()).isEqualTo(1);
        assertThat(waitingFor()).containsExactly("a", "b", "c");
        assertThat(api.post(base + "/clients/c/results", json("'round': 7")).refused(409))
                .contains("no assignment in round 7");
    }

    @Test
    void aStragglerThatAsksForWorkHasGivenUpItsOldRound() {
        declare("'clientsPerRound': 1, 'overSelection': 2, 'minClients': 2");
        register("a", "b");
        report("a", 1, 1);

        assertThat(strategy("b").get("round").asInt()).isEqualTo(2);
        assertThat(waitingFor()).containsExactly("a", "b");
    }

    @Test
    void resultsSentTogetherCountOnceAndNeverPastTheTarget() {
        declare("'clientsPerRound': 4, 'overSelection': 1.5, 'minClients': 6");
        register("a", "b", "c", "d", "e", "f");

        List<CompletableFuture<Api.Reply>> replies = Stream.of(
                        "a", "b", "c", "d", "e", "f", "a", "b", "c", "d", "e", "f")
                .map(id -> api.sendAsync("POST", base + "/clients/" + id + "/results", json("'round': 1, 'loss': 1")))
                .toList();

        assertThat(replies.stream()
                        .collect(Collectors.groupingBy(
                                reply -> reply.join().ok().get("outcome").asString(), Collectors.counting())))
                .isEqualTo(Map.of("COUNTED", 4L, "LATE", 2L, "REPEATED", 6L));
        assertThat(round(1).get("counted").asInt()).isEqualTo(4);
    }

    @Test
    void aSilentClientIsReplacedAndMayComeBack() {
        declare("'clientsPerRound': 1, 'overSelection': 1");
        register("a", "b");
        time.pass(Duration.ofSeconds(90));
        assertThat(nextState("b")).isEqualTo("WAIT");
        time.pass(Duration.ofSeconds(60));

        assertThat(waitingFor()).containsExactly("b");
        assertThat(events()).contains("Round 1 lost client a");
        assertThat(reason("b")).startsWith("Chosen for round 1: for a vacant place");
        assertThat(nextState("a")).isEqualTo("JOIN");
        assertThat(report("a", 1, 1)).isEqualTo("COUNTED");
        assertThat(round(1).get("dropped").asInt()).isZero();
    }

    @Test
    void aClientThatTrainsPastItsLeaseInSilenceStillCounts() {
        declare("'clientsPerRound': 1");
        register("a");
        time.pass(Duration.ofMinutes(9));

        assertThat(show().at("/clients/offline").asInt()).isEqualTo(1);
        assertThat(report("a", 1, 1)).isEqualTo("COUNTED");
        assertThat(strategy("a").get("round").asInt()).isEqualTo(2);
    }

    @Test
    void aClientThatFailsOrLeavesIsReplacedAtOnce() {
        declare("'clientsPerRound': 1, 'overSelection': 1");
        register("a", "b", "c");
        api.post(base + "/clients/a/results", json("'round': 1, 'failure': 'out of memory'"))
                .ok();
        String second = waitingFor().get(0);
        api.post(base + "/clients/" + second + "/leave", null).ok();

        assertThat(waitingFor()).hasSize(1).doesNotContain("a", second);
        assertThat(events()).contains("Client a failed in round 1: out of memory");
    }

    @Test
    void aQuorumCompletesARoundAtItsDeadlineAndEmptyRoundsFailTheJob() {
        declare("'clientsPerRound': 2, 'quorum': 1, 'roundDeadline': '1m', 'clientLease': '1h', 'maxEmptyRounds': 2");
        register("a", "b");
        report("a", 1, 1);
        time.pass(Duration.ofSeconds(40));
        assertThat(api.get("/jobs/" + job).text()).contains("for client b");
        time.pass(Duration.ofSeconds(21));
        assertThat(events()).contains("Round 1 completed with 1 result, without client b");

        time.pass(Duration.ofSeconds(61));
        assertThat(show().get("state").asString()).isEqualTo("RUNNING");
        time.pass(Duration.ofSeconds(61));

        assertThat(show().get("completedRounds").asInt()).isEqualTo(1);
        assertThat(strategy("a").get("failed").asBoolean()).isTrue();
        assertThat(strategy("a").get("reason").asString())
                .isEqualTo("2 rounds in a row closed below the quorum of 1; in the last, no client was eligible");
    }

    @Test
    void theWaitForClientsHasADeadline() {
        declare("'clientsPerRound': 3, 'startDeadline': '5m', 'clientLease': '1m'");
        register("a");
        assertThat(api.get("/jobs/" + job).ok().get("attention").asBoolean()).isFalse();
        time.pass(Duration.ofSeconds(150));
        assertThat(api.get("/jobs/" + job).ok().at("/features/0/concerns/0").asString())
                .isEqualTo("waiting 2 min for 2 more clients, with 1 offline; the job fails in 2 min");
        time.pass(Duration.ofMinutes(3));

        assertThat(api.get("/jobs/" + job).ok().get("outcome").asString()).isEqualTo("FAILED");
        assertThat(show().get("endReason").asString())
                .isEqualTo("only 1 of the 3 clients needed had registered after 5m");
    }

    @Test
    void anOutageCostsNoLeaseAndNoDeadline() {
        declare("'clientsPerRound': 1");
        register("a");
        time.outage(Duration.ofHours(1));

        assertThat(waitingFor()).containsExactly("a");
        assertThat(report("a", 1, 1)).isEqualTo("COUNTED");
    }

    @Test
    void everyoneJoinsAndIsWaitedFor() {
        declare("'clientsPerRound': 1, 'selector': 'EVERYONE', 'iterations': 99");
        register("a", "b", "c");
        report("a", 1, 1);
        report("b", 1, 1);

        assertThat(strategy("c").get("iterationNum").asInt()).isEqualTo(99);
        assertThat(report("c", 1, 1)).isEqualTo("COUNTED");
        assertThat(waitingFor()).containsExactly("a", "b", "c");
        assertThat(api.get(base + "/participation").ok().get("evenness").asDouble())
                .isEqualTo(1);
    }

    @Test
    void theLabelFilterCanChange() {
        declare("'clientsPerRound': 1, 'labels': {'site': 'north'}");
        api.put(base + "/clients/s", json("'labels': {'site': 'south'}")).ok();
        assertThat(nextState("s")).isEqualTo("WAIT");
        api.put(base + "/clients/n", json("'labels': {'site': 'north', 'os': 'ios'}"))
                .ok();
        assertThat(waitingFor()).containsExactly("n");
        assertThat(reason("s")).isEqualTo("Not chosen for round 1: it lacked the label site=north");

        declare("'clientsPerRound': 1, 'labels': {'site': 'south'}");
        report("n", 1, 1);

        assertThat(nextState("n")).isEqualTo("WAIT");
        assertThat(nextState("s")).isEqualTo("JOIN");
    }

    @ParameterizedTest
    @CsvSource({
        "BALANCED, did not beat",
        "OORT, exploration",
        "FEDCS, quick enough",
        "POWER_OF_CHOICE, draw",
        "RANDOM, at random"
    })
    void anOperatorSeesWhyAClientWasPassedOver(String selector, String words) {
        declare("'clientsPerRound': 1, 'overSelection': 1, 'minClients': 2, 'selector': '" + selector + "'");
        register("a", "b", "latecomer");
        String passedOver = waitingFor().contains("a") ? "b" : "a";

        assertThat(reason(passedOver)).startsWith("Not chosen for round 1").contains(words);
        assertThat(reason("latecomer")).contains("only after the round had opened");
        assertThat(api.get(base + "/clients?limit=2").ok().get("next").asString())
                .isEqualTo("b");
    }

    @Test
    void theReasonIsTheOneThatHeldWhenTheRoundChose() {
        String settings = "'clientsPerRound': 1, 'overSelection': 1, 'minClients': 2, 'labels': {'site': '%s'}";
        declare(settings.formatted("north"));
        api.put(base + "/clients/unlabelled", "{}").ok();
        api.put(base + "/clients/small", json("'samples': 5, 'labels': {'site': 'north'}"))
                .ok();
        api.put(base + "/clients/large", json("'samples': 500, 'labels': {'site': 'north'}"))
                .ok();
        String then = reason("small");

        api.put(base + "/clients/small", json("'samples': 9000, 'labels': {'site': 'north'}"))
                .ok();
        api.post(base + "/clients/small/leave", null).ok();
        api.put(base + "/clients/unlabelled", json("'labels': {'site': 'north'}"))
                .ok();
        declare(settings.formatted("south"));

        assertThat(reason("small")).isEqualTo(then).contains("did not beat");
        assertThat(reason("unlabelled")).endsWith("it lacked the label site=north");
    }

    @Test
    void aResultOfNoSamplesIsAFailureAndAClientWithNoDataComesLast() {
        declare("'clientsPerRound': 1, 'overSelection': 1, 'minClients': 2, 'clientLease': '1h'");
        api.put(base + "/clients/empty", json("'samples': 0")).ok();
        register("a");
        assertThat(reason("empty")).endsWith("it declared no samples");

        for (String id : List.of("a", "empty")) {
            assertThat(api.post(base + "/clients/" + id + "/results", json("'round': 1, 'loss': 0, 'samples': 0"))
                            .text())
                    .contains("FAILED", "it trained on no samples");
        }
        time.pass(Duration.ofMinutes(11));

        assertThat(round(1).get("state").asString()).isEqualTo("EMPTY");
    }

    @ParameterizedTest
    @ValueSource(strings = {"'loss': NaN", "'loss': 'NaN'", "'loss': -Infinity", "'lossRms': 1e999"})
    void aLossThatDivergedIsToldWhatToSendInItsPlace(String fields) {
        declare("'clientsPerRound': 1");
        register("a");

        assertThat(api.post(base + "/clients/a/results", json("'round': 1, " + fields))
                        .text())
                .contains("failure", "diverged")
                .doesNotContain("JsonReadFeature");
    }

    @Test
    void waitingClientsAreSentAwayForDifferentTimes() {
        declare("'clientsPerRound': 2");
        register("a");

        assertThat(Stream.generate(() ->
                                Durations.parse(strategy("a").get("retryAfter").asString()))
                        .limit(10)
                        .distinct())
                .hasSizeGreaterThan(5)
                .allSatisfy(pause -> assertThat(pause).isBetween(Duration.ofSeconds(5), Duration.ofSeconds(15)));
    }

    @Test
    void longPollsEndAtAJoinAClosedRoundAndTheOperatorsFinish() throws Exception {
        declare("'clientsPerRound': 2");
        register("a");
        CompletableFuture<Api.Reply> joined = held("/clients/a/strategy");
        register("b");
        assertThat(joined.get(10, TimeUnit.SECONDS).text()).contains("JOIN");

        report("a", 1, 1);
        CompletableFuture<Api.Reply> closed = held("/rounds/1");
        CompletableFuture<Api.Reply> finished = held("/clients/a/strategy");
        api.post(base + "/finish", null).ok();

        assertThat(closed.get(10, TimeUnit.SECONDS).text()).contains("CANCELLED");
        assertThat(finished.get(10, TimeUnit.SECONDS).text()).contains("FINISH");
        assertThat(api.put(base, json("'clientsPerRound': 3")).refused(409)).contains("has ended");
    }

    @Test
    void repeatingAPutChangesNothing() {
        declare("'clientsPerRound': 1, 'labels': {}");
        register("a");
        List<String> before = events();
        JsonNode view = show();

        declare("'clientsPerRound': 1");
        register("a");

        assertThat(events()).isEqualTo(before);
        assertThat(show().get("round")).isEqualTo(view.get("round"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'rounds': 2                                       | clientsPerRound is required
            'clientsPerRound': 2, 'quorum': 3                 | quorum is 3
            'clientsPerRound': 2, 'overSelection': 0.5        | overSelection
            'clientsPerRound': 2, 'targetAccuracy': 80        | targetAccuracy
            'clientsPerRound': 2, 'targetLoss': 'NaN'         | targetLoss
            'clientsPerRound': 2, 'roundDeadline': '0s'       | roundDeadline is 0s
            'clientsPerRound': 2, 'pollInterval': '5m'        | would lose their lease
            'clientsPerRound': 2, 'minClients': 1000000       | max-clients
            'clientsPerRound': 2, 'maxStaleness': 3           | give concurrency too
            'clientsPerRound': 2, 'initialModel': ' '         | initialModel must be
            'clientsPerRound': 2, 'concurrency': 4, 'selector': 'EVERYONE'  | use RANDOM
            'clientsPerRound': 2, 'awaitModel': true, 'driver': 'FRAMEWORK' | leave out awaitModel
            'clientsPerRound': 2, 'labels': {'site': null}    | site
            """)
    void badSettingsAreRefusedAndCreateNothing(String settings, String words) {
        Api.Reply reply = api.put(base, json(settings));

        assertThat(reply.status()).isIn(400, 422);
        assertThat(reply.text()).contains(words);
        api.get("/jobs/" + job).refused(404);
    }

    @Test
    void badInfoAndBadResultsAreRefusedAndCostNothing() {
        declare("'clientsPerRound': 1");
        register("a");

        assertThat(api.put(base + "/clients/b", json("'labels': {'': 'x'}")).refused(422))
                .contains("needs a name");
        assertThat(api.put(base + "/clients/b", json("'bandwidth': -1")).refused(422))
                .contains("bandwidth");
        for (String fields : List.of("'loss': 'NaN'", "'loss': 1e999", "'accuracy': 93", "'seconds': -1", "'los': 1")) {
            assertThat(api.post(base + "/clients/a/results", json("'round': 1, " + fields))
                            .status())
                    .isIn(400, 422);
        }
        assertThat(show().at("/clients/registered").asInt()).isEqualTo(1);
        assertThat(report("a", 1, 1)).isEqualTo("COUNTED");
    }

    private CompletableFuture<Api.Reply> held(String path) {
        CompletableFuture<Api.Reply> reply = api.sendAsync("GET", base + path + "?wait=50s", null);
        assertThatThrownBy(() -> reply.get(150, TimeUnit.MILLISECONDS)).isInstanceOf(TimeoutException.class);
        return reply;
    }
}
