package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class DrainTest extends RosterServerTest {
    @BeforeEach
    void form() {
        declare("{'minWorkers': 1, 'maxWorkers': 2, 'lease': '0s'}");
        joinDraining("a", "b");
    }

    private void joinDraining(String... names) {
        for (String name : names) {
            register(name, "{'endpoint': '" + name + ":1', 'drains': true}").ok();
        }
    }

    private JsonNode answer(String name, String fields) {
        return tell(name, "drain", "{'generation': 1, " + fields + "}");
    }

    private String notice(String name) {
        return tell(name, "heartbeat", "{}").get("notice").asString();
    }

    @Test
    void allStopAtTheFurthestOfferAndTheGenerationWaitsForTheLastToSave() {
        assertThat(tell("b", "preemption", "{}").get("notice").asString()).isEqualTo("DRAIN");
        assertThat(answer("a", "'step': 13").get("stopStep").isNull()).isTrue();
        assertThat(answer("b", "'step': 12").get("stopStep").asLong()).isEqualTo(13);
        api.delete(roster + "/members/b?exitStatus=143&stopped=true").ok();
        assertThat(status().get("summary").asString())
                .isEqualTo("generation 1 drains, as b was pre-empted; yet to stop: a");

        answer("a", "'stopped': true");

        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
        assertThat(incidents()).containsExactly("PREEMPTED b 1");
        assertThat(status().get("failure").isNull()).isTrue();
    }

    @Test
    void oneProgramThatNeverAsksHasAllSignalled() {
        tell("b", "preemption", "{}");
        answer("b", "'step': 12");
        answer("a", "'step': null");
        assertThat(notice("b")).isEqualTo("STOP");
    }

    @Test
    void aDrainEndsInTimeAndThePreemptedGetNoPlace() {
        tell("b", "preemption", "{}");
        time.pass(Duration.ofMinutes(6));
        assertThat(Stream.of("a", "b").map(this::standing)).containsExactly("ASSIGNED 0 in 2", "LEFT in 2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            POST | /resize    | {'minWorkers': 1, 'maxWorkers': 1}    | generation 2 has 1 worker, with 1 spare
            PUT  | /cordons/b | {}                                    | generation 2 has 1 worker, with 1 spare
            POST | /close     | {'generation': 1, 'stayClosed': true} | cancelled after 1 generation, and closed
            """)
    void anOperatorsOrderTakesEffectAfterADrain(String method, String path, String body, String summary) {
        api.send(method, roster + path, json(body)).ok();
        assertThat(notice("a")).isEqualTo("DRAIN");
        answer("a", "'stopped': true");
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 1");
        answer("b", "'stopped': true");
        assertThat(status().get("summary").asString()).isEqualTo(summary);
    }

    @Test
    void aJobGrowsThroughADrain() {
        api.send("PATCH", roster, Map.of("maxWorkers", 3)).ok();
        joinDraining("c");
        assertThat(standing("c")).isEqualTo("WAITING in 1");
        answer("a", "'stopped': true");
        answer("b", "'stopped': true");
        assertThat(standing("c")).isEqualTo("ASSIGNED 2 in 2");
    }

    @Test
    void aCrashOfItsOwnInADrainIsStillAFailure() {
        tell("b", "preemption", "{}");
        tell("a", "failures", "{'generation': 1, 'exitStatus': 1, 'lastLines': 'OSError: disk full'}");
        assertThat(incidents()).containsExactly("CRASH a 0");
        assertThat(standing("b")).isEqualTo("LEFT in 2");
    }
}
