package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.store.PlanQueue;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;

class CyclesTest extends EngineServerTest {
    @Test
    void everyRankAndRetryGetsTheFirstAnswerAndCountsOnce() {
        declareEngine();
        Map<String, Object> body = fields("placement", START, "counts", SKEWED);
        List<CompletableFuture<Api.Reply>> ranks = IntStream.range(0, 8)
                .mapToObj(rank -> api.sendAsync("PUT", path + "/replicas/a/cycles/1", body))
                .toList();
        Set<JsonNode> answers = ranks.stream().map(reply -> reply.join().ok()).collect(Collectors.toSet());

        assertThat(answers).containsExactly(cycle("a", 1, START, SHIFTED).ok());
        assertThat(answers.iterator().next().get("moves").asInt()).isPositive();
        assertThat(sums()).isDeepEqualTo(SKEWED);
        assertThat(states()).containsExactly("STAGING");
    }

    @Test
    void aRearrangementIsDoneWhenItsReplicaHoldsItAndShowsBothBalances() {
        declareEngine();
        Api.Reply first = cycle("a", 1, START, SKEWED);
        cycle("a", 2, next(first), SKEWED, "rankLoads", new long[][] {{4, 2, 1, 1}, {4, 2, 1, 1}})
                .ok();

        JsonNode done = change(first.ok().get("rearrangement").asLong());
        assertThat(List.of(done.get("state").asString(), done.get("replica").asString()))
                .containsExactly("DONE", "a");
        assertThat(live()).isDeepEqualTo(next(first));
        assertThat(replicas().at("/0/predictedBalance")).isEqualTo(first.ok().get("balanceAfter"));
        assertThat(replicas().at("/0/measuredBalance").asDouble()).isEqualTo(0.5);
        assertThat(api.get("//actuator/prometheus").text())
                .contains("ballast_experts_balance_measured{ballast_job=\"" + job + "\"} 0.5");
        assertThat(cycle("a", 1, START, SKEWED).refused(409)).contains("gone on to cycle 2");
    }

    @Test
    void theEnginesPlacementIsTheTruthAfterAnAbandonedCycleOrARestart() {
        declareEngine();
        int[][] planned = next(cycle("a", 1, START, SKEWED));
        int[][] halfway = {planned[0], START_ROW};
        Api.Reply again = cycle("a", 2, halfway, SKEWED);
        assertThat(again.ok().get("moves").asInt()).isPositive().isEqualTo(Placements.moves(halfway, next(again), 3));

        assertThat(cycle("a", 1, START, SKEWED, "incarnation", "second")
                        .ok()
                        .get("moves")
                        .asInt())
                .isPositive();
        assertThat(states()).containsExactly("STAGING", "CANCELLED", "FAILED");
        assertThat(cycle("a", 3, START, SKEWED).refused(409)).contains("superseded");
    }

    @Test
    void aPlacementThatCannotServeIsPlannedForEvenInAPause() {
        declareEngine();
        api.post(path + "/pause", null).ok();
        int[] doubled = {0, 0, 1, 2, 3, -1, 4, 5, 6, 7, 7, 7};
        assertThat(next(cycle("a", 1, new int[][] {doubled, doubled}, SKEWED)))
                .isDeepEqualTo(new int[][] {doubled, doubled});

        int[][] around = next(cycle("a", 2, new int[][] {doubled, doubled}, SKEWED, "deadRanks", List.of(3)));
        Placements.validate(new Shape(2, 8, 4, 12, 1, 0), around);
        assertThat(around[0]).endsWith(-1, -1, -1);
        int[][] grown = next(cycle("a", 3, around, SKEWED, "ranks", 6));
        Placements.validate(new Shape(2, 8, 6, 18, 1, 0), grown);
        Placements.validate(new Shape(2, 8, 3, 9, 1, 0), next(cycle("a", 4, grown, SKEWED, "ranks", 3)));
        assertThat(states()).containsExactly("STAGING", "DONE", "DONE");
    }

    @Test
    void placedReplicasTakeTurnsAndNewOnesShareTheHistoryAtOnce() {
        declareEngine("replicasAtOnce", 1);
        int[][] first = place("a");
        long[][] none = new long[2][8];
        assertThat(next(cycle("b", 1, START, none))).isDeepEqualTo(first);
        cycle("b", 2, first, none).ok();
        int[][] second = next(cycle("a", 3, first, SHIFTED));
        assertThat(second).isNotEqualTo(first);
        assertThat(reason(cycle("b", 3, first, SHIFTED))).isEqualTo("other replicas are moving");
        assertThat(moves(cycle("c", 1, START, SHIFTED)))
                .as("a new replica needs no turn")
                .isPositive();
        assertThat(reason(cycle("a", 4, second, SKEWED)))
                .as("b has waited longer")
                .isEqualTo("other replicas are moving");

        assertThat(moves(cycle("b", 4, first, SHIFTED))).isPositive();
        for (int number = 5; number < 8; number++) {
            assertThat(reason(cycle("a", number, second, SKEWED))).isEqualTo("other replicas are moving");
        }
        cycle("a", 8, second, SKEWED).ok();
        assertThat(moves(cycle("a", 9, second, SKEWED)))
                .as("b took its answer and died")
                .isPositive();
    }

    @Test
    void aPlanThatTakesTooLongIsTheAnswerToTheNextCycle(@Autowired PlanQueue plans) {
        declareEngine();
        int[][] placed = place("a");
        Api.Reply late = whileBusy(
                plans,
                () -> api.put(path + "/replicas/a/cycles/3?wait=10ms", fields("placement", placed, "counts", SHIFTED)));
        time.awaitPlans();

        assertThat(reason(late)).contains("comes with the next cycle");
        assertThat(ownBalancer(late)).isFalse();
        assertThat(cycle("a", 3, placed, SHIFTED).ok()).isEqualTo(late.ok());
        assertThat(moves(whileBusy(
                        plans,
                        () -> api.put(
                                path + "/replicas/a/cycles/4?wait=0s",
                                fields("placement", placed, "counts", SHIFTED)))))
                .isPositive();
        assertThat(states()).containsExactly("STAGING", "DONE");
    }

    @Test
    void aReplicaThatHasGoneIsForgotten() {
        declareEngine("replicaTimeout", "10m");
        cycle("a", 1, START, SKEWED).ok();
        time.pass(Duration.ofMinutes(6));
        cycle("b", 1, START, SKEWED).ok();
        time.pass(Duration.ofMinutes(6));
        assertThat(replicas().findValuesAsString("name")).containsExactly("b");
        assertThat(states()).containsExactly("STAGING", "CANCELLED");
        assertThat(api.delete(path + "/replicas/b").status()).isEqualTo(204);
        assertThat(replicas()).isEmpty();
    }

    @Test
    void aRollbackIsTheAnswerToItsReplicasNextCycle() {
        declareEngine();
        Api.Reply first = cycle("a", 1, START, SKEWED);
        long id = first.ok().get("rearrangement").asLong();
        assertThat(act(id, "cancel").refused(409)).contains("moves its own weights");
        api.post(path + "/pause", null).ok();
        cycle("a", 2, next(first), SKEWED).ok();
        long back = act(id, "rollback").ok().get("id").asLong();

        assertThat(next(cycle("a", 2, next(first), SKEWED)))
                .as("the stored answer stands")
                .isDeepEqualTo(next(first));
        assertThat(next(cycle("a", 3, next(first), SKEWED))).isDeepEqualTo(START);
        assertThat(next(cycle("a", 4, START, SKEWED))).isDeepEqualTo(START);
        assertThat(state(back)).isEqualTo("DONE");
    }

    @Test
    void underAManualTriggerACycleOnlyProposes() {
        declare("delivery", "ENGINE").ok();
        assertThat(ownBalancer(cycle("a", 1, START, SKEWED))).isTrue();
        long proposed = api.get(path + "/rearrangements").ok().at("/items/0/id").asLong();
        act(proposed, "apply").ok();
        assertThat(cycle("a", 2, START, SKEWED).ok().get("rearrangement").asLong())
                .isEqualTo(proposed);
    }

    @Test
    void shadowModeMovesNothingAndComparesBothOnTheNextCounts() {
        declareEngine("shadow", true);
        Api.Reply first = cycle("a", 1, START, SKEWED);
        assertThat(first.ok().get("shadow").asBoolean()).isTrue();
        assertThat(next(first)).isDeepEqualTo(START);
        int[][] enginesOwn = {{3, 1, 2, 0, 4, 5, 6, 7, 0, 1, 2, 3}, START_ROW};
        cycle("a", 2, enginesOwn, SKEWED).ok();

        JsonNode shadow = replicas().at("/0/shadow");
        assertThat(shadow.get("engineMoves").asInt()).isEqualTo(2);
        assertThat(shadow.get("ballastMoves").asInt()).isPositive();
        assertThat(shadow.get("ballastBalance").asDouble())
                .isGreaterThan(shadow.get("engineBalance").asDouble());
        assertThat(states()).isEmpty();
    }

    @Test
    void theBalanceOfSeveralReplicasIsThatOfWhatTheyHold() {
        declareEngine("shadow", true);
        int[][] enginesOwn = {{3, 1, 2, 0, 4, 5, 6, 7, 0, 1, 2, 3}, START_ROW};
        cycle("a", 1, START, SKEWED).ok();
        cycle("b", 1, enginesOwn, SKEWED).ok();

        double first = replicas().at("/0/balance").asDouble();
        double second = replicas().at("/1/balance").asDouble();
        assertThat(first).isNotEqualTo(second);
        assertThat(api.get(path).ok().get("balance").asDouble()).isCloseTo((first + second) / 2, within(1e-9));
    }

    @Test
    void routesGiveEachRankOneCopyOfEachReplicatedExpert() {
        declareEngine("dispatch", "NEAREST", "nodes", 2);
        Api.Reply answer = cycle("a", 1, START, SKEWED, "routes", true);
        assertThat(moves(answer)).isPositive();
        assertThat(answer.ok().at("/routes/0"))
                .isNotEmpty()
                .allSatisfy(route -> assertThat(route.get("slots"))
                        .hasSize(4)
                        .allMatch(slot -> next(answer)[0][slot.asInt()]
                                == route.get("expert").asInt()));
    }

    @Test
    void aBadCycleIsRefusedWithItsCauseAndLeavesNothing() {
        declare().ok();
        assertThat(cycle("a", 1, START, SKEWED).refused(409)).contains("declare it with ENGINE");
        assertThat(declare("shadow", true).refused(422)).contains("need delivery ENGINE");
        declareEngine();
        assertThat(cycle("a", 1, new int[][] {{0, 1}, {0, 1}}, SKEWED).refused(422))
                .contains("placement[0] has 2 slots");
        assertThat(cycle("a", 1, new int[][] {START_ROW}, SKEWED).refused(422)).contains("has 1 layer");
        assertThat(cycle("a", 1, START, new long[][] {SKEWED[0]}).refused(422)).contains("counts has 1 row");
        assertThat(cycle("a", 1, START, SKEWED, "steps", new long[][][] {{{1}, {1}}})
                        .refused(422))
                .contains("steps[0][0] must be 8 counts");
        assertThat(cycle("a", 1, START, SKEWED, "deadRanks", List.of(4)).refused(422))
                .contains("names rank 4");
        assertThat(cycle("a", 1, START, SKEWED, "deadRanks", List.of(0, 1)).refused(422))
                .contains("slots");
        assertThat(replicas()).isEmpty();
    }
}
