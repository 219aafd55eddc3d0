package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.planner.Placements;
import dev.ballast.testing.Api;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** An operator's way from shadow mode to live and back. */
class RolloutTest extends EngineServerTest {
    private void setMode(String replica, Boolean shadow) {
        api.put(path + "/replicas/" + replica, fields("shadow", shadow)).ok();
    }

    private JsonNode patch(Object... changes) {
        return api.send("PATCH", path, fields(changes)).ok();
    }

    @Test
    void aCanaryGoesLiveAloneAndOneChangeHandsItBack() {
        declareEngine("shadow", true);
        setMode("canary", false);
        int[][] placed = place("canary");
        assertThat(ownBalancer(cycle("other", 1, START, SKEWED))).isTrue();
        assertThat(replicas().findValuesAsString("state")).containsExactly("LIVE", "SHADOW");

        patch("replicaTimeout", "2h");
        assertThat(ownBalancer(cycle("canary", 3, placed, SKEWED))).isFalse();
        patch("shadow", true);
        assertThat(ownBalancer(cycle("canary", 4, placed, SKEWED))).isTrue();
        patch("shadow", false);
        assertThat(moves(cycle("other", 2, START, SKEWED))).isPositive();
        assertThat(ownBalancer(cycle("cautious", 1, START, SKEWED, "shadow", true)))
                .isTrue();
    }

    @Test
    void aReplicasModeOutlastsItsProcess() {
        declareEngine();
        setMode("a", true);
        cycle("a", 1, START, SKEWED).ok();
        api.delete(path + "/replicas/a?incarnation=earlier");
        assertThat(replicas()).hasSize(1);
        api.delete(path + "/replicas/a?incarnation=first");
        assertThat(replicas()).isEmpty();
        assertThat(ownBalancer(cycle("a", 1, START, SKEWED, "incarnation", "second")))
                .isTrue();
    }

    @Test
    void aPutKeepsWhatItLeavesOutAndCannotCutEnginesOff() {
        declareEngine("shadow", true, "dispatch", "MODULO", "maxMoves", 30);
        cycle("a", 1, START, SKEWED).ok();
        JsonNode settings = api.put(
                        path,
                        fields("layers", 2, "experts", 8, "ranks", 4, "slots", 12, "minGain", 0.1, "maxMoves", null))
                .ok()
                .get("settings");

        assertThat(settings.toString()).contains("\"shadow\":true", "MODULO", "ENGINE", "\"maxMoves\":null");
        assertThat(api.get("/jobs/" + job + "/events").text())
                .contains("maxMoves from 30 to none, minGain from 0.005 to 0.1");
        assertThat(api.send("PATCH", path, fields("delivery", "RANKS", "shadow", false))
                        .refused(409))
                .contains("cut off replica a");
        assertThat(api.send("PATCH", path, fields("minGain", 2)).refused(422)).startsWith("minGain is '2.0'");
        assertThat(api.send("PATCH", path, fields("shadwo", false)).refused(400))
                .contains("shadwo is not a field");
        assertThat(api.send("PATCH", path, fields("slots", 16)).refused(409)).contains("cannot change");
    }

    @Test
    void aRollbackNamesItsReplicaAndCostAndLasts() {
        declareEngine("history", 1);
        int[][] placed = place("a");
        place("b");
        place("c");
        long move = replica("a").get("lastMove").asLong();

        JsonNode proposed =
                api.post(path + "/replicas/a/rollback?dryRun=true", null).ok();
        assertThat(proposed.get("moves").asInt()).isEqualTo(Placements.moves(placed, START, 3));
        assertThat(proposed.get("reason").asString())
                .isEqualTo("back to what replica a held before rearrangement " + move);
        assertThat(api.get(path).ok().get("proposal")).isEqualTo(proposed);
        assertThat(api.get(path).ok().get("paused").asBoolean()).isFalse();

        long back = api.post(path + "/replicas/a/rollback", null).ok().get("id").asLong();
        assertThat(next(cycle("a", 3, placed, SKEWED))).isDeepEqualTo(START);
        Api.Reply after = cycle("a", 4, START, SKEWED);
        assertThat(List.of(moves(after), ownBalancer(after))).isEqualTo(List.of(0, false));
        assertThat(api.post(path + "/replicas/a/rollback", null).ok().get("id").asLong())
                .as("a second call undoes nothing")
                .isEqualTo(back);
        assertThat(change(move).get("undoneBy").asLong()).isEqualTo(back);
        assertThat(change(move).get("actions")).isEmpty();
    }

    @Test
    void aRefusedRollbackPausesNothing() {
        declareEngine();
        place("a");
        setMode("a", true);

        assertThat(api.post(path + "/replicas/a/rollback", null).refused(409)).contains("shadow mode");
        assertThat(api.get(path).ok().get("paused").asBoolean()).isFalse();
    }

    @Test
    void oneReplicasMoveLeavesAnothersProposalAndADryRunAlone() {
        declare("delivery", "ENGINE", "history", 1).ok();
        cycle("a", 1, START, SKEWED).ok();
        long ofA = api.get(path).ok().at("/proposal/id").asLong();
        long dryRun = trigger("dryRun", true, "replica", "a").ok().get("id").asLong();
        cycle("b", 1, START, SKEWED).ok();
        long ofB = api.get(path).ok().at("/proposal/id").asLong();
        cycle("c", 1, START, SKEWED).ok();
        assertThat(state(dryRun)).isEqualTo("PROPOSED");

        act(ofA, "apply").ok();
        cycle("a", 3, next(cycle("a", 2, START, SKEWED)), SKEWED).ok();

        assertThat(act(ofB, "apply").ok().get("state").asString()).isEqualTo("STAGING");
        assertThat(act(dryRun, "apply").refused(409)).contains("a placement that replica a does not hold");
    }

    @Test
    void aNewReplicaStartsOnAGoodPlacementAndNeedsNoMove() {
        declareEngine();
        Map<String, Object> shape = fields("ranks", 4, "slots", 12, "incarnation", "first");
        assertThat(api.put(path + "/replicas/a/start", shape).ok().get("changedLayers"))
                .isEmpty();
        int[][] placed = place("a");

        assertThat(next(api.put(path + "/replicas/b/start", shape))).isDeepEqualTo(placed);
        int[][] wider = next(api.put(path + "/replicas/c/start", fields("ranks", 4, "slots", 16)));
        assertThat(Placements.balance(SKEWED, wider, 4)).isGreaterThan(0.95);
        assertThat(reason(cycle("c", 1, wider, SKEWED))).startsWith("no move pays");
        assertThat(replicas().findValuesAsString("state")).containsExactly("LIVE", "STARTING", "LIVE");
        assertThat(states()).containsExactly("DONE");
    }
}
