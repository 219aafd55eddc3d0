package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class RecoveryTest extends RosterServerTest {
    private static final String PEER_GONE = "'lastLines': 'RuntimeError: Connection closed by peer'";

    private void joinConfirming(String... names) {
        for (String name : names) {
            register(name, "{'endpoint': '" + name + ":1', 'confirms': true}").ok();
        }
    }

    private JsonNode fail(String name, long generation, String more) {
        String body = "{'generation': %d, 'exitStatus': 1%s}".formatted(generation, more.isEmpty() ? "" : ", " + more);
        return api.post(roster + "/members/" + name + "/failures", json(body)).ok();
    }

    private String beat(String name, String body) {
        return api.post(roster + "/members/" + name + "/heartbeat", json(body))
                .ok()
                .get("notice")
                .asString();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            finished=true               | exitStatus=0                | SUCCEEDED | finished
            exitStatus=0                | exitStatus=1                | FAILED    | failed
            exitStatus=1                | finished=true               | FAILED    | failed
            exitStatus=1                | exitStatus=143&stopped=true | FAILED    | failed
            exitStatus=143&stopped=true | exitStatus=0&stopped=true   | CANCELLED | cancelled
            finished=true               | finished=false              | CANCELLED | cancelled
            """)
    void theWayItsMembersLeaveGivesARunItsOutcome(String first, String second, String outcome, String word) {
        declare("{'maxWorkers': 2}");
        join("a", "b");
        api.delete(roster + "/members/a?" + first).ok();
        assertThat(status().get("outcome").isNull()).isTrue();
        api.delete(roster + "/members/b?" + second).ok();

        assertThat(status().get("outcome").asString()).isEqualTo(outcome);
        assertThat(status().get("summary").asString()).isEqualTo(word + " after 1 generation");
        assertThat(concerns().contains("the run failed")).isEqualTo(outcome.equals("FAILED"));
        assertThat(metrics())
                .anyMatch(line -> line.matches("(?i)ballast_roster_outcome.*outcome=\"" + outcome + "\".* 1.0"));
        join("a");
        assertThat(status().get("outcome").isNull()).isTrue();
    }

    @Test
    void theFailureThatCausedTheOthersIsKeptAsBoundedText() {
        declare("{'maxWorkers': 2}");
        joinConfirming("a", "b");
        fail("a", 1, PEER_GONE + ", 'next': 'LEAVE'");
        fail("b", 1, "'next': 'LEAVE', 'lastLines': '" + "x".repeat(9000) + "<b>ECC error</b>'");

        assertThat(status().at("/failure/member").asString()).isEqualTo("b");
        assertThat(status().at("/failure/lastLines").asString()).hasSize(4000).endsWith("<b>ECC error</b>");
        assertThat(status().get("exitStatuses").toString()).isEqualTo("{\"a\":1,\"b\":1}");
        assertThat(api.get("//console/jobs/" + job + "/roster").text())
                .contains("&lt;b&gt;ECC error", "the program of b exited with 1", "Goodput");
        api.delete(roster + "/members/a?finished=true&exitStatus=2").refused(422);
    }

    @Test
    void aLostPeerIsBlamedAndLeftOutOfTheNextGeneration() {
        declare("{'minWorkers': 2, 'maxWorkers': 3, 'confirmTimeout': '20s', 'lease': '10m'}");
        joinConfirming("a", "b", "c");
        CompletableFuture<Api.Reply> held = api.sendAsync(
                "POST",
                roster + "/members/b/heartbeat?wait=20s",
                json("{'state': 'ASSIGNED', 'generation': 1, 'notice': 'NONE'}"));
        assertThat(fail("a", 1, "'maxFailures': 0").get("notice").asString()).isEqualTo("ROLL_CALL");
        assertThat(held.join().ok().get("notice").asString()).isEqualTo("CONFIRM");
        beat("b", "{'notice': 'CONFIRM'}");
        assertThat(status().get("summary").asString()).endsWith("waiting for c to confirm");

        time.pass(Duration.ofSeconds(21));

        assertThat(Stream.of("a", "b", "c").map(this::standing))
                .containsExactly("ASSIGNED 0 in 2", "ASSIGNED 1 in 2", "SILENT in 2");
        assertThat(events()).contains("Generation 1 ended: c went silent").noneMatch(line -> line.contains("of a"));
        assertThat(api.get(roster + "/generations/1/ranks").ok().findValuesAsString("name"))
                .containsExactly("a", "b", "c");
        api.get(roster + "/generations/3/ranks").refused(404);
    }

    @Test
    void aPeerThatWasStoppedIsNobodysFailure() {
        declare("{'minWorkers': 1, 'maxWorkers': 2}");
        joinConfirming("a", "b");
        fail("a", 1, PEER_GONE + ", 'maxFailures': 0");
        api.delete(roster + "/members/b?exitStatus=143&stopped=true").ok();

        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
        assertThat(status().get("failure").isNull()).isTrue();
    }

    @Test
    void failuresCountForAnHourAndARetryCountsOnce() {
        declare("{'maxWorkers': 1, 'lease': '0s'}");
        join("a");
        for (int generation = 1; generation <= 5; generation++) {
            for (int attempt = 0; attempt < 2; attempt++) {
                fail("a", generation, "'maxFailures': 3, 'sequence': " + generation);
            }
            time.pass(Duration.ofMinutes(generation == 2 ? 61 : 1));
        }
        assertThat(concerns()).isEqualTo("3 failures within an hour; last, the program of a exited with 1");

        assertThat(fail("a", 6, "'maxFailures': 3").get("state").asString()).isEqualTo("LEFT");
        assertThat(status().get("outcome").asString()).isEqualTo("FAILED");
        assertThat(metrics()).anyMatch(line -> line.matches("ballast_roster_recent_failures.* 4.0"));
    }

    @Test
    void aHostThatKeepsFailingGivesWayToASpare() {
        declare("{'maxWorkers': 2}");
        join("a", "sick", "spare");
        fail("sick", 1, "");
        assertThat(standing("sick")).isEqualTo("ASSIGNED 1 in 2");
        fail("sick", 2, "");

        assertThat(Stream.of("sick", "spare").map(this::standing)).containsExactly("SPARE in 3", "ASSIGNED 1 in 3");
        assertThat(strings(status().get("failingHosts"))).containsExactly("sick");
    }

    @Test
    void aCordonedHostGetsNoPlaceEvenIfItsMemberReturns() {
        declare("{'maxWorkers': 2}");
        join("a");
        register("b", "{'endpoint': 'Node-2:1'}").ok();
        assertThat(api.put(roster + "/cordons/b", null).refused(422)).contains("its host is Node-2");
        api.put(roster + "/cordons/NODE-2", null).ok();
        register("b", "{'endpoint': 'node-2:2'}").ok();
        assertThat(concerns()).endsWith("for worker 1 (cordoned: b)");

        api.delete(roster + "/cordons/node-2").ok();
        assertThat(standing("b")).isEqualTo("ASSIGNED 1 in 2");
    }

    @Test
    void workersRestartTogetherBesideTheirServersUntilOneHasFinished() {
        declare("{'maxWorkers': 2, 'servers': 1, 'coordinators': 1}");
        register("s", "{'role': 'SERVER', 'endpoint': 's:1'}").ok();
        register("c", "{'role': 'COORDINATOR', 'endpoint': 'c:1'}").ok();
        join("a", "b");
        fail("a", 1, "'next': 'RESTART_WORKERS'");
        assertThat(standing("b")).isEqualTo("ASSIGNED 1 in 2");
        register("c", "{'role': 'COORDINATOR', 'endpoint': 'c:2'}").ok();
        assertThat(standing("b")).isEqualTo("ASSIGNED 1 in 3");
        assertThat(member("s").get("lastFullRestart").asInt()).isEqualTo(1);

        api.delete(roster + "/members/a?exitStatus=0").ok();
        fail("b", 3, "'next': 'RESTART_WORKERS'");
        assertThat(standing("b")).isEqualTo("ASSIGNED 1 in 3");
    }

    @Test
    void serversOutliveTheirWorkersFailuresAndStopAfterThem() {
        declare("{'maxWorkers': 2, 'servers': 1}");
        register("s", "{'role': 'SERVER', 'endpoint': 's:1', 'incarnation': '1'}")
                .ok();
        join("a", "b");
        fail("b", 1, "'next': 'RESTART_SELF'");
        assertThat(standing("s")).isEqualTo("ASSIGNED 2 in 1");
        register("b", "{'endpoint': 'z:1'}").ok();
        assertThat(member("s").get("lastFullRestart").asInt()).isEqualTo(1);
        register("s", "{'role': 'SERVER', 'endpoint': 's:1', 'incarnation': '2'}")
                .ok();
        assertThat(member("a").get("lastFullRestart").asInt()).isEqualTo(3);

        fail("b", 3, "'next': 'RESTART_SELF'");
        api.delete(roster + "/members/a?exitStatus=0").ok();
        assertThat(beat("s", "{}")).isEqualTo("NONE");
        api.delete(roster + "/members/b?exitStatus=0").ok();
        assertThat(beat("s", "{}")).isEqualTo("WORKERS_DONE");
        api.delete(roster + "/members/s?finished=true").ok();
        assertThat(status().get("outcome").asString()).isEqualTo("SUCCEEDED");
    }

    @Test
    void aResizeKeepsTheRestAndAdmitsTheOldFlags() {
        String old = "{'endpoint': '%s:1', 'roster': {'maxWorkers': 2}}";
        declare("{'maxWorkers': 2, 'lease': '7m', 'lastCall': '0s'}");
        join("a", "b");
        JsonNode resized = api.send("PATCH", roster, Map.of("maxWorkers", 5, "multipleOf", 2))
                .ok();
        assertThat(resized.get("spec").toString()).contains("\"minWorkers\":2", "\"lease\":\"7m\"");

        register("c", old.formatted("c")).ok();
        assertThat(standing("c")).isEqualTo("SPARE in 1");
        register("d", old.formatted("d")).ok();
        assertThat(standing("d")).isEqualTo("ASSIGNED 3 in 2");
        api.delete(roster + "/members/a").ok();
        assertThat(status().get("summary").asString()).isEqualTo("generation 3 has 2 workers, with 1 spare");
        assertThat(api.send("PATCH", roster, Map.of("multipleOf", 6)).refused(422))
                .contains("no multiple");
    }

    @Test
    void aClosedRunCanStayClosed() {
        declare("{'maxWorkers': 1}");
        join("a");
        api.post(roster + "/close", json("{'generation': 1, 'stayClosed': true}"))
                .ok();
        assertThat(register("a", "{'endpoint': 'a:1'}").refused(409)).contains("/reopen");
        assertThat(status().get("outcome").asString()).isEqualTo("CANCELLED");

        api.post(roster + "/reopen", null).ok();
        join("a");
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
    }
}
