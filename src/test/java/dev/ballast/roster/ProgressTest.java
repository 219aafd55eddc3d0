package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.roster.store.ProgressWriter;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import tools.jackson.databind.JsonNode;

class ProgressTest extends RosterServerTest {
    @Autowired
    private ProgressWriter writer;

    @BeforeEach
    void form() {
        declare("{'maxWorkers': 3, 'lease': '0s'}");
        join("a", "b", "c");
    }

    /** Of a, b and c, in that order. */
    private void report(String... fields) {
        for (int member = 0; member < fields.length; member++) {
            api.post(roster + "/members/" + "abc".charAt(member) + "/heartbeat", json("{" + fields[member] + "}"))
                    .ok();
        }
        writer.flush(job);
        // The server may have begun this batch by itself, and a change waits for that.
        api.post(roster + "/regroup", json("{'generation': 0}")).ok();
    }

    private void reportAll(long step) {
        report("'step': " + step, "'step': " + step, "'step': " + step);
    }

    private List<String> hungAfter(int minutes) {
        time.pass(Duration.ofMinutes(minutes));
        return strings(status().get("hung"));
    }

    @Test
    void theMemberFurthestBehindIsHungUntilItMovesOn() {
        reportAll(1);
        report("'step': 8", "'step': 7", "'step': 8");
        time.outage(Duration.ofHours(1));
        assertThat(hungAfter(4)).isEmpty();
        assertThat(hungAfter(2)).containsExactly("b");
        assertThat(concerns()).startsWith("b hung");
        assertThat(api.post(roster + "/members/b/heartbeat", null)
                        .ok()
                        .get("notice")
                        .asString())
                .isEqualTo("HUNG");
        assertThat(metrics()).anyMatch(line -> line.matches("ballast_roster_hung.* 1.0"));

        reportAll(9);
        assertThat(hungAfter(1)).isEmpty();
    }

    @Test
    void atOneStepTheMemberThatWaitsForNobodyIsHung() {
        reportAll(1);
        report("'step': 5, 'waiting': true", "'step': 5, 'waiting': true", "'step': 5");
        assertThat(hungAfter(6)).containsExactly("c");
    }

    @Test
    void aMemberThatStandsStillWhileOthersGoOnIsHung() {
        reportAll(1);
        report("'step': 2", "'step': 900", "'step': 2");
        hungAfter(4);
        report("'step': 3", "", "'step': 3");
        assertThat(hungAfter(2)).containsExactly("b");
    }

    @Test
    void aFirstStepAndACheckpointMayTakeLongButNotForEver() {
        assertThat(hungAfter(600)).as("nothing was reported").isEmpty();
        report("'step': 100", "'step': 100");
        assertThat(hungAfter(29)).isEmpty();
        report("'step': 101, 'allowance': '1h'", "'step': 101");
        assertThat(hungAfter(59)).isEmpty();
        report("'step': 101");
        assertThat(hungAfter(4)).isEmpty();
        report("'step': 102, 'allowance': '1h'", "'step': 103");
        assertThat(hungAfter(61)).containsExactly("a");
    }

    @Test
    void progressFromAnEarlierGenerationIsIgnored() {
        api.post(roster + "/regroup", json("{'generation': 1}")).ok();
        report("'step': 1, 'generation': 1");
        assertThat(hungAfter(60)).isEmpty();
        assertThat(status().get("step").isNull()).isTrue();
    }

    @Test
    void aStragglerIsNamedWhenItStaysSlowAndCostsItsShare() {
        double[] secondsOfC = {0, 20, 20, 55, 20, 50, 50, 50, 20};
        double busy = 0;
        for (int window = 0; window < secondsOfC.length; window++) {
            busy += secondsOfC[window];
            String even = "'step': %d, 'busySeconds': %d".formatted(10 * window, 20 * window);
            report(even, even, "'step': " + 10 * window + ", 'busySeconds': " + busy);
            assertThat(strings(status().get("stragglers")))
                    .as("window %d", window)
                    .isEqualTo(window == 6 || window == 7 ? List.of("c") : List.of());
            time.pass(Duration.ofMinutes(1));
        }
        assertThat(status().at("/goodput/lostSeconds/STRAGGLER").asDouble())
                .as("half of the one or two minutes after it was named")
                .isBetween(27.0, 70.0);
    }

    @Test
    void timeIsChargedToWhatCostIt() {
        time.pass(Duration.ofMinutes(2));
        reportAll(0);
        time.pass(Duration.ofMinutes(20));
        reportAll(200);
        hungAfter(6);
        api.post(roster + "/members/b/failures", json("{'generation': 1, 'hung': true}"))
                .ok();
        time.pass(Duration.ofMinutes(3));
        reportAll(150);
        time.pass(Duration.ofMinutes(15));
        reportAll(300);
        api.post(roster + "/close", json("{'generation': 2}")).ok();
        time.pass(Duration.ofMinutes(60));

        JsonNode goodput = status().get("goodput");
        assertThat(goodput.get("trainingSeconds").asDouble() / 60).isCloseTo(30, within(0.5));
        assertThat(goodput.at("/lostSeconds/STARTUP").asDouble() / 60).isCloseTo(2, within(0.5));
        assertThat(goodput.at("/lostSeconds/HANG").asDouble() / 60)
                .as("the stall, the restart and 50 steps done again")
                .isCloseTo(6 + 3 + 5, within(0.5));
        assertThat(goodput.get("share").asDouble()).isCloseTo(30.0 / 46, within(0.02));
        JsonNode generations = api.get(roster + "/generations").ok().get("items");
        assertThat(generations.findValuesAsString("reason"))
                .containsExactly("the run was cancelled", "the program of b hung");
        assertThat(generations.at("/0/goodput/trainingSeconds").asDouble() / 60).isCloseTo(10, within(0.5));
    }

    @ParameterizedTest
    @ValueSource(strings = {"{'step': -1}", "{'busySeconds': 1}", "{'step': 1, 'busySeconds': 1e999}"})
    void aReportThatMakesNoSenseIsRefused(String body) {
        api.post(roster + "/members/a/heartbeat", json(body)).refused(422);
    }
}
