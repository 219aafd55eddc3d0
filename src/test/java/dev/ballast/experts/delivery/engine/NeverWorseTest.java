package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.store.PlanQueue;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

/** A replica that Ballast does not keep balanced runs its own balancer, and the job says so. */
class NeverWorseTest extends EngineServerTest {
    private static final int[][] OWN = {{3, 1, 2, 0, 4, 5, 6, 7, 0, 1, 2, 3}, START_ROW};

    private String series() {
        return String.join("\n", metrics());
    }

    @Test
    void replicasOfOtherShapesAreBalancedInTheSameJob() {
        declareEngine();
        place("a");
        Shape wider = new Shape(2, 8, 4, 16, 1, 0);
        Shape longer = new Shape(2, 8, 6, 12, 1, 0);

        Placements.validate(wider, next(cycle("wider", 1, Placements.initial(wider), SKEWED)));
        Placements.validate(longer, next(cycle("longer", 1, START, SKEWED, "ranks", 6, "slotsPerRank", 2)));
        assertThat(replicas().findValuesAsString("ranks")).containsExactly("4", "4", "6");
        assertThat(states()).containsExactly("STAGING", "STAGING", "DONE");
    }

    @Test
    void aReplicaThatBallastWillNotPlaceBalancesItself() {
        declareEngine("minTokens", 30_000);
        assertThat(ownBalancer(cycle("a", 1, START, SKEWED))).isTrue();
        int[][] placed = next(cycle("a", 2, OWN, SKEWED));
        assertThat(placed).as("two cycles add up to minTokens").isNotEqualTo(OWN);

        api.post(path + "/pause", null).ok();
        assertThat(ownBalancer(cycle("a", 3, placed, SKEWED))).isFalse();
        assertThat(ownBalancer(cycle("a", 1, START, SKEWED, "incarnation", "second")))
                .isTrue();
        api.post(path + "/resume", null).ok();
        declareEngine("minGain", 0.9, "minTokens", 0);
        Api.Reply declined = cycle("b", 1, START, SKEWED);
        assertThat(reason(declined)).contains("minGain is 0.9");
        assertThat(ownBalancer(declined)).isTrue();
    }

    @Test
    void aCoolDownThatWasSetHolds() {
        declareEngine("coolDown", "1m");
        int[][] placed = place("a");
        assertThat(reason(cycle("a", 3, placed, SHIFTED))).contains("cool-down");
        time.pass(Duration.ofSeconds(61));
        assertThat(moves(cycle("a", 4, placed, SHIFTED))).isPositive();
    }

    @Test
    void aLateFirstPlanFindsTheReplicaAfterItsOwnBalancerHasRun(@Autowired PlanQueue plans) {
        declareEngine();
        assertThat(ownBalancer(whileBusy(plans, () -> hurried(1, "placement", START))))
                .isTrue();
        time.awaitPlans();

        Api.Reply answer = whileBusy(plans, () -> hurried(2, "placement", OWN));
        assertThat(moves(answer)).isPositive().isEqualTo(Placements.moves(OWN, next(answer), 3));
    }

    @Test
    void aResizeIsNotAnsweredWithThePlanForTheOldRanks(@Autowired PlanQueue plans) {
        declareEngine();
        Api.Reply resized = whileBusy(plans, () -> {
            hurried(1, "placement", START).ok();
            return api.put(path + "/replicas/a/cycles/2", fields("placement", START, "counts", SKEWED, "ranks", 6));
        });

        Placements.validate(new Shape(2, 8, 6, 18, 1, 0), next(resized));
    }

    @Test
    void replicasInOneStateShareOnePlan() {
        declareEngine();
        List<CompletableFuture<Api.Reply>> calls = IntStream.range(0, 12)
                .mapToObj(number -> api.sendAsync(
                        "PUT",
                        path + "/replicas/r" + number + "/cycles/1",
                        fields("placement", START, "counts", SKEWED)))
                .toList();

        assertThat(calls).allSatisfy(call -> assertThat(moves(call.join())).isPositive());
        assertThat(series()).containsPattern("ballast_experts_planning_seconds_count\\S+ 1\\b");
    }

    @Test
    void anotherModelIsRefusedAndNamedUntilTheFirstHasGone() {
        declareEngine();
        place("old", "deployment", fields("model", "one", "phase", "DECODE"));
        Map<String, Object> other = fields("model", "two");
        assertThat(cycle("new", 1, START, SHIFTED, "deployment", other).refused(409))
                .contains("the model 'two', not 'one'");
        assertThat(cycle("prefill", 1, START, SHIFTED, "deployment", fields("phase", "PREFILL"))
                        .refused(409))
                .contains("phase PREFILL");
        cycle("short", 1, new int[][] {START_ROW}, new long[][] {SKEWED[0]}).refused(422);

        assertThat(concerns()).contains("refused replicas new, prefill and short: counts has 1 row");
        assertThat(series()).containsPattern("ballast_experts_replicas_troubled\\S+ 3");
        assertThat(sums()).isDeepEqualTo(SKEWED);

        Stream.of("old", "prefill", "short").forEach(name -> api.delete(path + "/replicas/" + name));
        assertThat(moves(cycle("new", 2, START, SHIFTED, "deployment", other))).isPositive();
        assertThat(sums()).isDeepEqualTo(SHIFTED);
        assertThat(concerns()).isEqualTo("[]");
    }

    @Test
    void aSilentReplicaIsNamedCountsInNoMeanAndCanHaveItsMoveCancelled() {
        declareEngine();
        int[][] placed = place("a");
        cycle("gone", 1, START, SKEWED).ok();
        long given = cycle("gone", 2, START, SKEWED).ok().get("rearrangement").asLong();
        assertThat(change(given).get("actions")).isEmpty();
        time.pass(Duration.ofMinutes(2));
        cycle("a", 3, placed, SKEWED).ok();

        assertThat(concerns()).contains("no cycle lately from replica gone;");
        assertThat(api.get(path).ok().get("balance")).isEqualTo(replica("a").get("balance"));
        assertThat(series()).containsPattern("ballast_experts_replicas\\S+SILENT\\S+ 1");
        assertThat(act(given, "cancel").ok().get("state").asString()).isEqualTo("CANCELLED");
    }

    @Test
    void aReplicaThatIgnoresItsPlansIsNamedHandedBackAndTriedAgain() {
        declareEngine();
        List<Boolean> own = IntStream.rangeClosed(1, 11)
                .mapToObj(number -> ownBalancer(cycle("a", number, START, SKEWED)))
                .toList();

        assertThat(own).containsExactly(false, false, false, true, true, true, true, true, true, true, false);
        assertThat(concerns()).contains("replica a: it does not carry out its plans");
    }

    @Test
    void theNameThatHasBeenGoneLongestMakesWayAtTheLimit(@Autowired ExpertWriter writer) {
        declareEngine();
        writer.run(
                job,
                full -> IntStream.range(0, Fleet.MOST_REPLICAS).forEach(number -> {
                    Replica gone = new Replica();
                    gone.number = number;
                    gone.name = "gone-" + number;
                    gone.open(1, full.now().minus(Duration.ofMinutes(number == 7 ? 50 : 40)), null);
                    Fleet.save(full, gone);
                }));

        assertThat(moves(cycle("new", 1, START, SKEWED))).isPositive();
        api.get(path + "/replicas/gone-7").refused(404);
    }

    private Api.Reply hurried(int number, Object... more) {
        Map<String, Object> body = fields(more);
        body.put("counts", SKEWED);
        return api.put(path + "/replicas/a/cycles/" + number + "?wait=0s", body);
    }
}
