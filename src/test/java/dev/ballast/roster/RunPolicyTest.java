package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunPolicyTest extends RosterServerTest {
    private Api.Reply launch(String name, String fields) {
        return register(name, "{'endpoint': '" + name + ":1', " + fields + "}");
    }

    private void crashAt(long step, String name) {
        long generation = status().get("generation").asLong();
        tell(name, "heartbeat", "{'step': " + step + "}");
        tell(name, "failures", "{'generation': " + generation + ", 'exitStatus': 1}");
        time.pass(Duration.ofHours(2));
    }

    private String outcome() {
        return status().get("outcome").asString("none");
    }

    @Test
    void restartsThatGetNoFurtherFailTheRunHoweverSlowlyTheyCome() {
        declare("{'maxWorkers': 2, 'lease': '0s', 'hangTimeout': '0s'}");
        Stream.of("a", "b", "spare")
                .forEach(name -> launch(name, "'runId': 'first'").ok());
        for (long step : new long[] {20, 20, 20, 30, 30, 29}) {
            crashAt(step, "a");
        }
        assertThat(outcome()).isEqualTo("none");

        crashAt(30, "b");

        assertThat(concerns())
                .isEqualTo(
                        "the run failed: 3 restarts made no progress past step 30; last, the program of b exited with 1");
        assertThat(status().get("present")).isEmpty();
        assertThat(launch("a", "'runId': 'first'").refused(409)).contains("no progress");
        launch("a", "'runId': 'second'").ok();
        assertThat(outcome()).isEqualTo("none");
    }

    @Test
    void aFatalStatusReleasesEverybody() {
        declare("{'minWorkers': 1, 'maxWorkers': 2}");
        join("a", "b");
        tell("a", "failures", "{'generation': 1, 'exitStatus': 42, 'next': 'FAIL_RUN'}");
        assertThat(standing("b")).isEqualTo("LEFT in 1");
        assertThat(concerns()).isEqualTo("the run failed: the program of a exited with 42, which is fatal");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'runId': '7'   | a | 'runId': '7'   | 600 | SUCCEEDED
            'runId': '7'   | c | 'runId': '8'   | 0   | none
            'command': 'x' | c | 'command': 'x' | 1   | SUCCEEDED
            'command': 'x' | c | 'command': 'x' | 11  | none
            'command': 'x' | c | 'command': 'y' | 1   | none
            'command': 'x' | a | 'command': 'x' | 1   | none
            """)
    void aLateMemberStartsNoRunButARerunDoes(String first, String name, String second, int minutes, String outcome) {
        declare("{'minWorkers': 1, 'maxWorkers': 2, 'lastCall': '0s'}");
        launch("a", first).ok();
        api.delete(roster + "/members/a?exitStatus=0").ok();
        time.pass(Duration.ofMinutes(minutes));
        launch(name, second);
        assertThat(outcome()).isEqualTo(outcome);
    }

    @Test
    void aMemberThatComesWhileTheRunFinishesDoesNotRepeatIt() {
        declare("{'minWorkers': 1, 'maxWorkers': 2}");
        Stream.of("a", "b").forEach(name -> launch(name, "'runId': '7'").ok());
        api.delete(roster + "/members/a?exitStatus=0").ok();
        launch("c", "'runId': '7'").ok();
        api.delete(roster + "/members/b?exitStatus=0").ok();
        assertThat(standing("c")).isEqualTo("FINISHED in 1");
        assertThat(outcome()).isEqualTo("SUCCEEDED");
    }

    @Test
    void aNodeIsCheckedBeforeItIsSeatedAndAfterAFailure() {
        declare("{'maxWorkers': 2}");
        for (String name : List.of("a", "b", "spare")) {
            assertThat(launch(name, "'checks': 'AFTER_FAILURES'")
                            .ok()
                            .get("checkDue")
                            .asBoolean())
                    .isTrue();
            assertThat(standing(name)).doesNotContain("ASSIGNED");
            tell(name, "checks", "{'passed': true}");
        }
        tell("a", "failures", "{'generation': 1, 'lastLines': 'ncclRemoteError'}");
        tell("a", "checks", "{'passed': true}");
        assertThat(status().get("summary").asString()).endsWith("waiting for the node check of b");

        tell("b", "checks", "{'passed': false, 'lastLines': 'Xid 79'}");

        assertThat(Stream.of("a", "b", "spare").map(this::standing))
                .containsExactly("ASSIGNED 0 in 2", "LEFT in 2", "ASSIGNED 1 in 2");
        assertThat(incidents()).containsExactly("FAILED_CHECK b 1", "CRASH null null");
    }
}
