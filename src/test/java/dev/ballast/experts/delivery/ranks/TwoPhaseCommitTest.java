package dev.ballast.experts.delivery.ranks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.planner.Placements;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class TwoPhaseCommitTest extends ExpertServerTest {
    private int[][] first;
    private long id;

    @BeforeEach
    void startStaging() {
        declare().ok();
        first = live();
        id = rearrange(SKEWED);
    }

    @Test
    void followingTheInstructionsBuildsTheNewPlacement() {
        int[][] built = {first[0].clone(), first[1].clone()};
        List<JsonNode> told = IntStream.range(0, 4).mapToObj(this::instruction).toList();
        for (int rank = 0; rank < 4; rank++) {
            for (JsonNode part : told.get(rank).get("layers")) {
                int layer = part.get("layer").asInt();
                for (JsonNode fetch : part.get("fetch")) {
                    built[layer][rank * 3 + fetch.get("slot").asInt()] = first[layer][
                            fetch.get("sourceRank").asInt() * 3
                                    + fetch.get("sourceSlot").asInt()];
                }
            }
        }
        ackAll(id, "STAGED", 0, 1, 2, 3);

        assertThat(live()).isDeepEqualTo(built);
        assertThat(Api.JSON.treeToValue(told.get(2).at("/layers/0/slots"), int[].class))
                .isEqualTo(Arrays.copyOfRange(built[0], 6, 9));
        assertThat(Api.JSON.treeToValue(told.get(2).at("/layers/0/expertSlots"), int[][].class))
                .isDeepEqualTo(Placements.slotsByExpert(built[0], 8));
    }

    @Test
    void allSwitchAtTheLatestStepOffered() {
        IntStream.of(0, 1, 2, 2)
                .forEach(rank ->
                        ack(id, rank, "STAGED", "step", 100 + rank % 2 * 50).ok());
        assertThat(action(0)).isEqualTo("NONE");
        assertThat(live()).isDeepEqualTo(first);
        assertThat(ack(id, 0, "SWITCHED").refused(409)).contains("STAGING");
        assertThat(concerns()).isEqualTo("[]");
        time.pass(Duration.ofSeconds(31));
        assertThat(concerns()).contains("for rank 3 to stage");

        ack(id, 3, "STAGED", "step", 120).ok();

        assertThat(action(0)).isEqualTo("SWITCH");
        assertThat(instruction(0).get("atStep").asLong()).isEqualTo(150);
        ackAll(id, "SWITCHED", 0, 0, 1, 2);
        assertThat(state(id)).isEqualTo("SWITCHING");
        ackAll(id, "SWITCHED", 3);
        assertThat(state(id)).isEqualTo("DONE");
        assertThat(action(0)).isEqualTo("NONE");
    }

    @Test
    void aLongPollWakesForTheVerdict() {
        ackAll(id, "STAGED", 0, 1, 2);
        assertThat(api.get(path + "/ranks/0/instruction?wait=50ms")
                        .ok()
                        .get("action")
                        .asString())
                .isEqualTo("NONE");
        CompletableFuture<Api.Reply> poll = api.sendAsync("GET", path + "/ranks/0/instruction?wait=60s", null);

        ackAll(id, "STAGED", 3);

        assertThat(poll.join().ok().get("action").asString()).isEqualTo("SWITCH");
    }

    @Test
    void aFailedRankAbortsIt() {
        ackAll(id, "STAGED", 0);

        ack(id, 2, "FAILED", "reason", "out of memory").ok();

        assertThat(change(id).get("reason").asString()).isEqualTo("rank 2 failed to stage: out of memory");
        assertThat(ack(id, 1, "STAGED").ok().get("state").asString()).isEqualTo("FAILED");
        assertThat(live()).isDeepEqualTo(first);
        for (int rank : new int[] {0, 2}) {
            assertThat(action(rank)).isEqualTo("ABORT");
            ackAll(id, "ABORTED", rank);
            assertThat(action(rank)).isEqualTo("NONE");
        }
    }

    @Test
    void silentRanksEndStagingButBallastsOwnOutageDoesNot() {
        ackAll(id, "STAGED", 0, 2);

        time.outage(Duration.ofHours(1));
        assertThat(state(id)).isEqualTo("STAGING");
        time.pass(Duration.ofMinutes(10));

        assertThat(change(id).get("reason").asString()).isEqualTo("ranks 1 and 3 did not stage within 10m");
        assertThat(action(0)).isEqualTo("ABORT");
    }

    @Test
    void aStragglerIsNamedAndSwitchesBeforeItStagesAgain() {
        ackAll(id, "STAGED", 0, 1, 2, 3);
        ackAll(id, "SWITCHED", 0, 1, 2);

        time.pass(Duration.ofMinutes(5));
        assertThat(state(id)).isEqualTo("DONE");
        assertThat(change(id).get("reason").asString()).startsWith("rank 3 did not confirm");

        act(id, "rollback").ok();
        assertThat(action(3)).isEqualTo("SWITCH");
        ackAll(id, "SWITCHED", 3);
        assertThat(action(3)).isEqualTo("STAGE");
    }

    @Test
    void aRestartVoidsWhatTheRankStaged() {
        ack(id, 0, "STAGED", "incarnation", "a", "step", 900).ok();

        report(SKEWED, "rank", 0, "incarnation", "b").ok();
        ackAll(id, "STAGED", 1, 2, 3);

        assertThat(state(id)).isEqualTo("STAGING");
        assertThat(action(0)).isEqualTo("STAGE");
        ack(id, 0, "STAGED", "incarnation", "a").refused(409);
        assertThat(ack(id, 0, "STAGED", "incarnation", "b", "step", 5)
                        .ok()
                        .get("atStep")
                        .asLong())
                .isEqualTo(5);
    }

    @Test
    void aRankThatComesBackFetchesFromThoseThatHaveSwitched() {
        api.put(path + "/ranks/0", fields("incarnation", "a")).ok();
        ackAll(id, "STAGED", 0, 1, 2, 3);
        ackAll(id, "SWITCHED", 1, 2);

        JsonNode whole = api.put(path + "/ranks/0", fields("incarnation", "b")).ok();

        assertThat(whole.get("placementVersion").asLong()).isEqualTo(2);
        assertThat(whole.findValues("expert")).hasSize(6);
        assertThat(whole.findValues("sourceRank"))
                .allMatch(source -> source.isNull() || source.asInt() == 1 || source.asInt() == 2)
                .anyMatch(JsonNode::isInt);
        assertThat(api.get(path + "/ranks/0/instruction?placementVersion=1").ok())
                .isEqualTo(whole);
        ackAll(id, "SWITCHED", 3);
        assertThat(state(id)).isEqualTo("DONE");
    }

    @Test
    void aPlanAroundADeadRankSupersedesASwitchThatWaitsForIt() {
        ackAll(id, "STAGED", 0, 1, 2, 3);
        ackAll(id, "SWITCHED", 0, 1, 2);

        long around = trigger("deadRanks", List.of(3)).ok().get("id").asLong();

        assertThat(change(id).get("reason").asString()).contains("superseded", "rank 3");
        assertThat(ack(around, 3, "STAGED").refused(422)).contains("rank 3");
        ackAll(around, "STAGED", 0, 1, 2);
        assertThat(state(around)).isEqualTo("SWITCHING");
    }

    @Test
    void ranksThatJoinTakePartBeforeTheyAreLive() {
        act(id, "cancel").ok();
        api.get(path + "/ranks/4/instruction").refused(404);

        long grow = trigger("ranks", 5).ok().get("id").asLong();

        assertThat(instruction(4).findValues("sourceRank")).hasSize(6).allMatch(JsonNode::isInt);
        ackAll(grow, "STAGED", 0, 1, 2, 3);
        assertThat(change(grow).get("missingRanks").toString()).isEqualTo("[4]");
    }
}
