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
                .as("30 s in each of three windows, the first of which passed before it was named")
                .isCloseTo(90, within(0.1));
    }

    @Test
    void timeIsChargedToWhatCostIt() {
        time.pass(Duration.ofMinutes(2));
        reportAll(0);
        time.pass(Duration.ofMinutes(20));
        report("'step': 200, 'waiting': true", "'step': 200", "'step': 200, 'waiting': true");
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

    private double minutes(String path) {
        return status().at("/goodput/" + path).asDouble() / 60;
    }

    @Test
    void timeThatNobodyReportedIsUnmeasured() {
        register("a", "{'endpoint': 'a:2', 'confirms': true}").ok();
        assertThat(hungAfter(29)).isEmpty();
        assertThat(concerns()).isEmpty();
        assertThat(hungAfter(2)).isEmpty();
        assertThat(concerns()).startsWith("no steps are reported");
        assertThat(minutes("unmeasuredSeconds")).isCloseTo(31, within(1.0));
        assertThat(minutes("trainingSeconds")).isZero();
        assertThat(status().at("/goodput/share").isNull()).isTrue();
        assertThat(api.get("//console/jobs/" + job + "/roster").text()).contains("unknown");
    }

    @Test
    void countedStepsThatMayRepeatThoseBeforeACrashAreUnmeasured() {
        for (int steps : List.of(10, 30)) {
            String counted = "'source': 'COUNTED', 'step': ";
            report(counted + 0, counted + 0, counted + 0);
            time.pass(Duration.ofMinutes(4));
            report(counted + steps, counted + steps, counted + steps);
            if (steps == 10) {
                tell("b", "failures", "{'generation': 1, 'exitStatus': 1}");
            }
        }

        assertThat(minutes("unmeasuredSeconds")).isCloseTo(4.0 * 10 / 30, within(0.2));
        assertThat(minutes("trainingSeconds")).isCloseTo(4 + 4.0 * 20 / 30, within(0.2));
    }

    @Test
    void programsThatReportedBeforeAreHungIfTheyNeverGetToTheirFirstStep() {
        reportAll(1);
        api.post(roster + "/regroup", json("{'generation': 1}")).ok();
        assertThat(hungAfter(29)).isEmpty();
        assertThat(hungAfter(2)).containsExactly("a", "b", "c");
    }

    @Test
    void membersThatNeverReportAreLeftAloneWhileAnotherSteps() {
        for (int step = 0; step < 12; step++) {
            report("'step': " + step);
            assertThat(hungAfter(4)).isEmpty();
        }
        assertThat(hungAfter(2)).containsExactly("a");
        tell("a", "failures", "{'generation': 1, 'hung': true}");
        assertThat(incidents()).as("it may have waited for one of them").containsExactly("HANG null null");
    }

    @Test
    void aStallInInferredStepsIsToldApartAndKeepsItsStacks() {
        for (int step = 1; step <= 2; step++) {
            String seen = "'source': 'OPTIMIZER', 'step': " + step;
            report(seen, seen + ", 'waiting': true", seen + ", 'waiting': true");
        }
        hungAfter(6);
        assertThat(tell("a", "stacks", "{'stacks': 'in evaluate'}")
                        .get("notice")
                        .asString())
                .isEqualTo("STALLED");
        assertThat(api.get(roster + "/incidents").ok().at("/items/0/lastLines").asString())
                .isEqualTo("in evaluate");
    }

    @Test
    void aHangIsChargedWhetherItClearsOrTheRunIsStopped() {
        reportAll(0);
        time.pass(Duration.ofMinutes(4));
        report("'step': 4, 'waiting': true", "'step': 4", "'step': 4, 'waiting': true");
        hungAfter(22);
        reportAll(6);
        assertThat(minutes("lostSeconds/HANG")).isCloseTo(20, within(0.5));
        hungAfter(10);
        api.post(roster + "/close", json("{'generation': 1}")).ok();

        assertThat(minutes("lostSeconds/HANG")).isCloseTo(30, within(0.5));
        assertThat(minutes("trainingSeconds")).isCloseTo(6, within(0.5));
        assertThat(incidents()).containsExactly("REGROUP null null", "HANG null null", "HANG b 1");
        assertThat(api.get(roster + "/members").ok().findValuesAsString("rank")).containsExactly("0", "1", "2");
    }

    @Test
    void aWorkerThatRestartsAloneCostsTheTimeUntilItIsBackAtItsStep() {
        declare("{'maxWorkers': 3, 'lease': '0s', 'hangTimeout': '0s'}");
        reportAll(0);
        time.pass(Duration.ofMinutes(20));
        reportAll(40);
        tell("b", "failures", "{'generation': 1, 'exitStatus': 1, 'next': 'RESTART_SELF'}");
        time.pass(Duration.ofMinutes(5));
        report("'step': 50", "", "'step': 50");
        time.pass(Duration.ofMinutes(20));
        report("", "'step': 0");
        time.pass(Duration.ofMinutes(25));
        report("", "'step': 50");

        assertThat(status().at("/goodput/share").asDouble()).isCloseTo(25.0 / 70, within(0.02));
        assertThat(minutes("lostSeconds/CRASH")).isCloseTo(45, within(1.0));
        assertThat(incidents()).containsExactly("CRASH b 1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{'step': -1}", "{'busySeconds': 1}", "{'step': 1, 'busySeconds': 1e999}"})
    void aReportThatMakesNoSenseIsRefused(String body) {
        api.post(roster + "/members/a/heartbeat", json(body)).refused(422);
    }
}
