package dev.ballast.experts.delivery.fastdeploy;

import static dev.ballast.experts.delivery.fastdeploy.SimulatedDeployment.ENGINES_PLAN;
import static dev.ballast.experts.delivery.fastdeploy.SimulatedDeployment.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class FastDeployTest extends ExpertServerTest {
    private final SimulatedDeployment engine = new SimulatedDeployment();
    private final SimulatedDeployment.Node first = engine.nodes.get(0);
    private final SimulatedDeployment.Node second = engine.nodes.get(1);

    @AfterEach
    void stopEngine() {
        api.delete("/jobs/" + job).ok();
        engine.close();
    }

    private Api.Reply connect(Object... more) {
        declare("delivery", "FASTDEPLOY").ok();
        Map<String, Object> body =
                fields("instances", engine.addresses(), "user", "eplb", "password", PASSWORD, "pollInterval", "1s");
        body.putAll(fields(more));
        return api.put(path + "/fastdeploy", body);
    }

    /** Hurries the driver's visits until the condition holds. */
    private void until(BooleanSupplier condition) {
        org.awaitility.Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(20))
                .until(() -> {
                    time.pass(Duration.ofMillis(400));
                    return condition.getAsBoolean();
                });
    }

    private void untilEvent(String text) {
        until(() -> events().stream().anyMatch(event -> event.contains(text)));
    }

    private void publish(SimulatedDeployment.Node node, long[][] rankZero) {
        node.snapshot = new long[][][] {rankZero, new long[2][8]};
        int before = node.polls.get();
        until(() -> node.polls.get() > before + 2);
    }

    private long startRound(Object... settings) {
        first.snapshot = new long[][][] {SKEWED, SKEWED};
        engine.workload = Map.of("tokens_per_expert_stats_list", SKEWED, "ep_rank_to_expert_id_list", ENGINES_PLAN);
        connect(settings).ok();
        until(() -> sums()[0][0] > 0);
        long id = trigger().ok().get("id").asLong();
        untilEvent("FastDeploy is DOING");
        return id;
    }

    private String outcome(long id) {
        until(() -> !state(id).equals("STAGING"));
        return state(id) + ": " + change(id).get("reason").asString();
    }

    @Test
    void countsEachTokenOnceThroughStaleSnapshotsAndResets() {
        connect().ok();
        publish(first, SKEWED);
        publish(second, SHIFTED);
        assertThat(sums()[0][0]).isEqualTo(9100);

        api.post(path + "/fastdeploy/clear", null).ok();
        publish(first, SHIFTED);

        assertThat(sums()[0][0]).isEqualTo(9200);
        assertThat(second.clears).hasValue(1);
        JsonNode statistics = api.get(path + "/fastdeploy/statistics").ok();
        assertThat(statistics.at("/total/0/0").asLong()).isEqualTo(200);
        assertThat(statistics.get("instances").get(second.address()).at("/0/7").asLong())
                .isEqualTo(9000);
    }

    @Test
    void followsARoundAndReadsItsPlanBack() {
        long id = startRound();
        assertThat(engine.triggeredFor).isEqualTo(engine.addresses());
        assertThat(change(id).get("moves").asInt()).as("every slot is reloaded").isEqualTo(24);
        assertThat(act(id, "cancel").refused(409)).contains("cannot stop");

        engine.staged();
        untilEvent("LOAD_SUCC");
        assertThat(state(id)).isEqualTo("STAGING");
        engine.status = "DONE";

        assertThat(outcome(id)).isEqualTo("DONE: its plan was read back");
        assertThat(live()).isDeepEqualTo(ENGINES_PLAN);
        assertThat(engine.switches).hasValue(0);
        assertThat(act(id, "rollback").refused(409)).contains("cannot roll back");
    }

    @Test
    void sendsThePrefillSwitchWhenItIsReleased() {
        long id = startRound("role", "PREFILL", "holdSwitch", true);
        engine.staged();
        until(() -> api.get(path + "/fastdeploy").ok().get("switchHeld").asBoolean());
        assertThat(engine.switches).hasValue(0);

        api.post(path + "/fastdeploy/switch", null).ok();

        assertThat(outcome(id)).startsWith("DONE");
        assertThat(engine.switches).hasValue(1);
    }

    @ParameterizedTest
    @CsvSource({"-1, failed to load", "0, did not finish loading"})
    void loadSuccAfterAFailureOrATimeoutIsNoSuccess(int result, String words) {
        long id = startRound("role", "PREFILL");
        int[][] before = live();
        first.loadResults = new int[] {1, 1};
        second.loadResults = new int[] {1, result};
        engine.status = "LOAD_SUCC";
        untilEvent("LOAD_SUCC");

        engine.status = "FREE";

        assertThat(outcome(id)).isEqualTo("FAILED: staging failed: rank 1 of " + second.address() + " " + words);
        assertThat(engine.switches).hasValue(0);
        assertThat(live()).isDeepEqualTo(before);
    }

    @Test
    void aFailedGatherNamesTheInstanceThatIsGone() {
        long id = startRound();
        second.stop();
        engine.status = "FREE";

        assertThat(outcome(id)).startsWith("FAILED").contains("gather", second.address() + " cannot be reached");
        assertThat(outcome(trigger().ok().get("id").asLong())).contains("not triggered");
        assertThat(engine.triggers).hasValue(1);
    }

    @Test
    void aLostReplyAndAnOutageNeverTriggerTwice() {
        engine.dropsTriggerReply = true;
        long id = startRound();

        time.outage(Duration.ofHours(1));
        engine.staged();
        engine.status = "DONE";

        assertThat(outcome(id)).startsWith("DONE");
        assertThat(engine.triggers).hasValue(1);
    }

    @Test
    void aCoordinatorThatNeverEndsIsGivenUpOn() {
        long id = startRound();

        time.pass(Duration.ofMinutes(27));

        assertThat(outcome(id)).startsWith("FAILED").contains(first.address(), "DOING");
    }

    @Test
    void skipsWhenTheEnginesOwnPlanWouldGainNothing() {
        long id = startRound();
        engine.workload = Map.of();
        engine.status = "DONE";
        untilEvent("FastDeploy is DONE");
        engine.status = "FREE";
        assertThat(outcome(id)).startsWith("DONE").contains("forecast");

        report(SKEWED).ok();

        assertThat(trigger().ok().get("state").asString()).isEqualTo("SKIPPED");
    }

    @Test
    void wrongCredentialsAreNamedAndNeverShown() {
        String reply = connect("password", "wrong-word").text();

        until(() -> concerns().contains("401: user or passwd is invalid"));

        assertThat(reply + api.get(path + "/fastdeploy").text() + api.get(path).text() + events())
                .doesNotContain("wrong-word", "eplb");
        assertThat(connect("instances", List.of("me:hidden@host:80")).refused(422))
                .contains("host:port")
                .doesNotContain("hidden");
    }
}
