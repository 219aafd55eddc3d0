package dev.ballast.experts.delivery.ranks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What ranks hold, and whom they copy from, through the real server. */
class HoldingsTest extends ExpertServerTest {
    private JsonNode arrive(int rank, Object... body) {
        return api.put(path + "/ranks/" + rank, fields(body)).ok();
    }

    private static List<Integer> sources(JsonNode... told) {
        return Stream.of(told)
                .flatMap(each -> each.findValues("sourceRank").stream())
                .filter(JsonNode::isInt)
                .map(JsonNode::asInt)
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRankThatDidNotSwitchIsNobodysSourceAndGetsItsWholePlacement(boolean failed) {
        declare().ok();
        long first = rearrange(SKEWED);
        ackAll(first, "STAGED", 0, 1, 2, 3);
        ackAll(first, "SWITCHED", 0, 1, 2);
        if (failed) {
            ackAll(first, "FAILED", 3);
        }
        time.pass(Duration.ofMinutes(5));
        assertThat(concerns())
                .contains("rank 3 " + (failed ? "failed to switch" : "did not confirm the switch")
                        + " to placement version 2");

        long next = rearrange(SHIFTED, "mode", "REPLAN");
        assertThat(sources(instruction(0), instruction(1), instruction(2)))
                .isNotEmpty()
                .doesNotContain(3);
        if (!failed) {
            ackAll(first, "SWITCHED", 3);
        }
        assertThat(instruction(3).findValues("fetch")).hasSize(2).allMatch(fetches -> fetches.size() == 3);
        ackAll(next, "STAGED", 0, 1, 2, 3);
        ackAll(next, "SWITCHED", 0, 1, 2, 3);
        assertThat(concerns()).isEqualTo("[]");
    }

    @Test
    void ranksThatRestartTogetherAreSourcesOnlyOnceTheyHaveLoaded() {
        declare().ok();
        assertThat(sources(arrive(2, "incarnation", "a"))).contains(0);
        assertThat(sources(arrive(0, "incarnation", "a"))).doesNotContain(2);
        assertThat(concerns()).contains("ranks 0 and 2 started");

        report(SKEWED, "rank", 2, "incarnation", "a").ok();
        assertThat(sources(arrive(0, "incarnation", "a"))).contains(2);
        arrive(0, "incarnation", "a", "placementVersion", 1);
        assertThat(concerns()).isEqualTo("[]");
    }

    @Test
    void aRestartVoidsAnAcknowledgementThatNamedNoIncarnation() {
        declare().ok();
        long id = rearrange(SKEWED);
        ackAll(id, "STAGED", 0, 1, 2);
        arrive(0, "incarnation", "after the restart");
        ackAll(id, "STAGED", 3);
        assertThat(change(id).get("missingRanks").toString()).isEqualTo("[0]");
    }

    @Test
    void aRestartMakesTheRanksThatNameAnAttemptStageAgain() {
        declare().ok();
        long id = rearrange(SKEWED);
        ack(id, 1, "STAGED", "attempt", 1).ok();
        arrive(0, "incarnation", "b");
        ack(id, 2, "FAILED", "attempt", 1).ok();
        assertThat(instruction(1).get("attempt").asInt()).isEqualTo(2);
        assertThat(change(id).get("missingRanks").toString()).isEqualTo("[0,1,2,3]");
    }

    @Test
    void aPlainTriggerOrRollbackLeavesARecoveryInFlight() {
        declare().ok();
        long without = rearrange(SKEWED, "deadRanks", List.of(3));
        ackAll(without, "STAGED", 0, 1, 2);
        ackAll(without, "SWITCHED", 0, 1, 2);
        long later = rearrange(SHIFTED, "mode", "REPLAN");
        ackAll(later, "STAGED", 0, 1, 2);
        ackAll(later, "SWITCHED", 0, 1, 2);
        long recovery = trigger("deadRanks", List.of()).ok().get("id").asLong();
        assertThat(trigger().refused(409)).contains("rearrangement " + recovery + " is STAGING");
        assertThat(act(later, "rollback").refused(409)).contains("rearrangement " + recovery + " is STAGING");
    }

    @Test
    void denseLayersAreNoMoves() {
        declare("layers", 5, "denseLayers", List.of(0, 1, 2)).ok();
        long id = rearrange(SKEWED, "ranks", 6);
        int fetches = IntStream.range(0, 6)
                .map(rank -> instruction(rank).findValues("sourceRank").size())
                .sum();
        assertThat(change(id).get("moves").asInt()).isEqualTo(fetches);
    }
}
