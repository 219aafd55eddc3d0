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
        body.put("safetensors", true);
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

    private void connectUnderLoad(Object... settings) {
        first.snapshot = new long[][][] {SKEWED, SKEWED};
        engine.nextWorkload = SimulatedDeployment.planFile(SKEWED, ENGINES_PLAN);
        connect(settings).ok();
        until(() -> sums()[0][0] > 0);
    }

    private long startRound(Object... settings) {
        connectUnderLoad(settings);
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
    void triggersNothingUntilItIsToldThatTheWeightsWouldMove() {
        connectUnderLoad("safetensors", null);
        assertThat(api.get("/jobs/" + job).text()).contains("model_use_safetensors");
        assertThat(trigger().refused(409)).contains("model_use_safetensors");

        long dryRun = trigger("dryRun", true).ok().get("id").asLong();
        act(dryRun, "apply").ok();
        assertThat(outcome(dryRun)).startsWith("FAILED: it was not triggered").contains("model_use_safetensors");
        assertThat(engine.triggeredFor).isNullOrEmpty();
    }

    @Test
    void onlyAVariableThatIsSetForFastDeployCanHoldThePassword() {
        assertThat(connect("password", null, "passwordVariable", "PATH").refused(422))
                .contains("starts with FASTDEPLOY_");
        assertThat(connect("password", null, "passwordVariable", "FASTDEPLOY_UNSET")
                        .refused(422))
                .contains("is not set");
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
    void noTriggerGoesOutWhileARankOfAFailedRoundIsStillLoading() {
        long failed = startRound();
        first.loadResults = new int[] {1, -1};
        second.loadResults = new int[] {1, 0};
        engine.status = "LOAD_SUCC";
        untilEvent("LOAD_SUCC");
        engine.status = "FREE";
        assertThat(outcome(failed)).startsWith("FAILED");

        trigger().ok();
        time.pass(Duration.ofMinutes(1));
        until(() -> concerns().contains("rank 1 of " + second.address() + " may still be loading"));
        assertThat(engine.triggers).hasValue(1);

        second.loadResults = new int[] {1, 1};
        until(() -> engine.triggers.get() == 2);
    }

    @Test
    void noTriggerGoesOutWithAnInstanceLeftOut() {
        connectUnderLoad("instances", List.of(first.address()));

        assertThat(concerns()).contains("2 ranks and the job has 4");
        assertThat(trigger().refused(409)).contains("one address for each data-parallel rank");
        long dryRun = api.post(path + "/rearrangements", Map.of("dryRun", true))
                .ok()
                .get("id")
                .asLong();
        act(dryRun, "apply").ok();
        assertThat(outcome(dryRun)).contains("not triggered", "2 ranks");
        assertThat(engine.triggers).hasValue(0);
    }

    @Test
    void noTriggerGoesOutOnAShapeThatTheEnginesPlannerAssertsAgainst() {
        connectUnderLoad("balanceIntraNode", true);

        assertThat(trigger().refused(422)).contains("8 experts in nodes of 12 slots");
        assertThat(engine.triggers).hasValue(0);
    }

    @Test
    void countersThatWouldWrapAreClearedAndNotPlannedFrom() {
        long[][] large = {{1_200_000_000, 1, 1, 1, 1, 1, 1, 1}, SKEWED[1]};
        first.snapshot = new long[][][] {large, large};
        connect().ok();

        untilEvent("told to clear");
        assertThat(trigger().refused(409)).contains("32 bits");
        engine.resetCounters();
        publish(first, SKEWED);
        time.pass(Duration.ofMinutes(1));
        trigger().ok();

        until(() -> engine.triggers.get() == 1);
    }

    @Test
    void aRestartBringsBackTheStartUpPlacement() {
        long id = startRound();
        engine.staged();
        engine.status = "DONE";
        assertThat(outcome(id)).startsWith("DONE");

        engine.restart();

        untilEvent("FastDeploy has restarted");
        assertThat(live()).isDeepEqualTo(SimulatedDeployment.START_UP_PLAN);
        publish(first, SKEWED);
        trigger().ok();
        until(() -> engine.triggers.get() == 2);
    }

    @Test
    void aRestartDuringTheSwitchIsNoSuccess() {
        long id = startRound();
        engine.staged();
        untilEvent("LOAD_SUCC");

        engine.restart();

        assertThat(outcome(id)).startsWith("FAILED").contains("restarted");
    }

    @ParameterizedTest
    @CsvSource({"MIXED", "PREFILL"})
    void aSwitchThatEndsAfterTheStatusIsFreeIsASuccess(String role) {
        engine.switchesAtOnce = false;
        long id = startRound("role", role);
        engine.staged();
        untilEvent(role.equals("MIXED") ? "LOAD_SUCC" : "told to switch");
        until(() -> role.equals("MIXED") || engine.switches.get() == 1);
        engine.status = "FREE";
        untilEvent("may still be under way");

        engine.resetCounters();

        assertThat(outcome(id)).isEqualTo("DONE: its plan was read back");
        assertThat(live()).isDeepEqualTo(ENGINES_PLAN);
    }

    @Test
    void aPlanThatWasOnlyStagedBecomesLiveByASwitchAndNotByAClear() {
        long id = startRound();
        engine.staged();
        untilEvent("LOAD_SUCC");
        engine.status = "FREE";
        untilEvent("may still be under way");
        time.pass(Duration.ofMinutes(5));
        assertThat(outcome(id)).startsWith("FAILED").contains("global rank 0");

        api.post(path + "/fastdeploy/clear", null).ok();
        untilEvent("told to clear");
        publish(first, new long[2][8]);
        publish(first, SKEWED);
        assertThat(live()).isDeepEqualTo(SimulatedDeployment.START_UP_PLAN);

        time.pass(Duration.ofMinutes(2));
        engine.resetCounters();
        untilEvent("switched unseen");
        assertThat(live()).isDeepEqualTo(ENGINES_PLAN);
    }

    @Test
    void aTriggerHasANewConnectionAndALongAddressListItsCure() {
        engine.addressListBytes = 20;
        connectUnderLoad();

        assertThat(outcome(trigger().ok().get("id").asLong()))
                .contains("redundant_expert_ip_shm_size must be "
                        + String.join(";", engine.addresses()).length());
        assertThat(engine.readFrom).doesNotContain(engine.commandFrom);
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
