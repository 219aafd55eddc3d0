package dev.ballast.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.TimedReplica;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

/** The commands that steer a server, against a real one. */
class TerminalTest extends ExpertServerTest {
    private record Ran(int status, String out, String err) {}

    private Ran ballast(String... args) {
        return at(api.base(), args);
    }

    private static Ran at(String url, String... args) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] all = Stream.concat(Stream.of(args), Stream.of("--url", url)).toArray(String[]::new);
        int status = Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err, true))
                .execute(all);
        return new Ran(status, out.toString(), err.toString());
    }

    @Test
    void takesARearrangementFromItsDryRunToItsRollback() {
        declare().ok();
        report(SKEWED).ok();
        assertThat(ballast("dry-run", job, "--max-moves", "2").out())
                .contains("is PROPOSED", "To start it: ballast apply " + job);
        long id = Api.JSON
                .readTree(ballast("apply", job, "--json").out())
                .get("id")
                .asLong();
        ackAll(id, "STAGED", 0, 1, 2);
        time.pass(Duration.ofMinutes(2));

        Ran status = ballast("status", job, "--check");
        assertThat(status.out()).contains("needs attention", "for rank 3 to stage");
        assertThat(status.status()).isEqualTo(3);
        assertThat(ballast("jobs", "--attention", "--name", job).out()).contains(job, "rank 3");
        ackAll(id, "STAGED", 3);
        ackAll(id, "SWITCHED", 0, 1, 2, 3);
        assertThat(ballast("rollback", job, "--pause").out()).contains("is STAGING");
        assertThat(ballast("cancel", job).out()).contains("is CANCELLED");
        assertThat(ballast("events", job).out().lines())
                .last()
                .asString()
                .contains("an operator cancelled it", "[anonymous]");
    }

    @Test
    void takesAFleetFromShadowModeThroughATrialToLiveAndBack(@Autowired MeterRegistry meters) throws Exception {
        TimedReplica.declare(api, path, true);
        List<TimedReplica> fleet =
                List.of(new TimedReplica(api, path, "a", 1.1), new TimedReplica(api, path, "b", 1.1));
        fleet.forEach(TimedReplica::cycle);
        assertThat(ballast("mode", job, "live", "--replica", "a,typo").err())
                .contains("replica typo has sent no cycle");
        ballast("mode", job, "follow", "--replica", "typo");
        fleet.forEach(TimedReplica::cycle);
        assertThat(ballast("replicas", job).out())
                .containsPattern("a +live +live")
                .containsPattern("b +shadow");

        assertThat(ballast("trial", job, "--no-wait").out()).contains("Trial 1 is RUNNING");
        CompletableFuture<Ran> joined =
                CompletableFuture.supplyAsync(() -> ballast("trial", job), task -> new Thread(task).start());
        await().atMost(Duration.ofMinutes(1))
                .until(() -> meters.get("ballast.waiters").gauge().value() > 0);
        TimedReplica.runToVerdict(api, path, fleet);
        Ran verdict = joined.get(1, TimeUnit.MINUTES);
        assertThat(verdict.out()).contains("Trial 1 is FASTER", "a speed-up of 1.100", "ballast mode " + job + " live");
        assertThat(verdict.status()).isZero();

        ballast("mode", job, "LIVE");
        int moves = fleet.get(1).cycle().get("moves").asInt();
        fleet.get(1).cycle();
        assertThat(ballast("rollback", job).err()).contains("name one with --replica");
        assertThat(ballast("rollback", job, "--replica", "b", "--dry-run").out())
                .contains("of b is PROPOSED", "with " + moves + " moves", "predicted to go from");
        assertThat(ballast("rollback", job, "--replica", "b").err()).contains("paused until: ballast resume");
        assertThat(ballast("mode", job, "shadow").out()).contains("is in shadow mode, with 2 replicas");
        assertThat(ballast("forget", job, "b").out()).contains("with 1 replica");
    }

    @Test
    void settingsAreChangedOneByOne() {
        TimedReplica.declare(api, path, true);
        assertThat(ballast("set", job, "minGain=0.03", "coolDown=30s", "hardware=h100")
                        .out())
                .containsPattern("minGain +0.03")
                .containsPattern("coolDown +30s")
                .containsPattern("shadow +true");
        assertThat(ballast("set", job, "minGain-").out()).containsPattern("minGain +0.005");
        assertThat(ballast("set", job, "minGian=1")).extracting(Ran::status).isEqualTo(2);
        assertThat(ballast("set", job, "minGain").err()).contains("neither KEY=VALUE nor KEY-");
    }

    @Test
    void labelsAreTextAndNarrowTheList() {
        api.put("/jobs/" + job, Map.of("description", "\u001b[2Jwiped")).ok();
        assertThat(ballast("label", job, "team=a&b c", "gone=1").out()).contains("?[2Jwiped");
        ballast("label", job, "gone-");
        assertThat(Api.JSON
                        .readTree(ballast("jobs", "--json", "-l", "team=a&b c").out())
                        .findValue("labels")
                        .toString())
                .isEqualTo("{\"team\":\"a&b c\"}");
        assertThat(ballast("label", job + "x", "a=b")).extracting(Ran::status).isEqualTo(2);
    }

    @Test
    void aRunningJobIsDeletedOnlyWithConsentAndAFollowerSeesIt() throws Exception {
        declare().ok();
        Ran unasked = ballast("delete", job);
        assertThat(unasked.err()).contains("has not ended", "--yes");
        assertThat(unasked.status()).isEqualTo(2);

        StringWriter followed = new StringWriter();
        CompletableFuture<Integer> follower = CompletableFuture.supplyAsync(
                () -> Main.commandLine()
                        .setOut(new PrintWriter(followed))
                        .execute("events", job, "--follow", "--url", api.base()),
                task -> new Thread(task).start());
        await().atMost(Duration.ofMinutes(1)).until(() -> followed.toString().contains("Declared"));
        assertThat(ballast("delete", job, "--yes").status()).isZero();
        assertThat(follower.get(1, TimeUnit.MINUTES)).isZero();
        assertThat(followed.toString()).containsOnlyOnce("Declared").contains("The job was deleted");
        assertThat(ballast("status", job).err()).contains("there is no job '" + job + "'");
    }

    @Test
    void aServerThatIsAwayIsNamed() {
        String nobody = "http://127.0.0.1:" + BallastProcess.freePort();
        Ran ran = at(nobody, "jobs");
        assertThat(ran.err()).contains("no answer from " + nobody, "BALLAST_URL");
        assertThat(ran.status()).isOne();
    }

    @Test
    void steersARosterUntilItIsStopped() {
        String roster = "/jobs/" + job + "/roster";
        api.put(roster, Map.of("minWorkers", 1, "lease", "10m")).ok();
        assertThat(ballast("resize", job, "--workers", "2:4").status()).isZero();
        assertThat(ballast("resize", job, "--workers", "4:2").err()).contains("minWorkers is 4");
        assertThat(ballast("cordon", job, "192.0.2.7").status()).isZero();
        assertThat(api.get(roster).ok().toString())
                .contains("\"minWorkers\":2,\"maxWorkers\":4", "\"lease\":\"10m\"", "\"cordoned\":[\"192.0.2.7\"]");
        ballast("cordon", job, "192.0.2.7", "--lift");
        assertThat(api.get(roster).ok().get("cordoned")).isEmpty();
        assertThat(ballast("pause", job).err()).contains("has no experts and no federation");

        assertThat(ballast("jobs", "--name", job, "--outcome", "cancelled").out())
                .doesNotContain(job);
        assertThat(ballast("stop", job).out()).contains("cancelled");
        assertThat(ballast("jobs", "--name", job, "--outcome", "cancelled").out())
                .contains(job);
        api.put(roster + "/members/late", Map.of("role", "WORKER", "endpoint", "192.0.2.8:1"))
                .refused(409);
        assertThat(ballast("delete", job).status()).isZero();
    }

    @Test
    void pausesAndStopsAFederationBesideItsExperts() {
        declare().ok();
        api.put("/jobs/" + job + "/federation", Map.of("clientsPerRound", 1, "rounds", 2))
                .ok();
        assertThat(ballast("pause", job).out()).contains("triggers are paused", "paused after 0 completed rounds");
        assertThat(ballast("resume", job).out()).doesNotContain("paused");
        assertThat(ballast("stop", job).out()).contains("cancelled", "finished after 0 completed rounds");
    }

    @Test
    void theStatusOfARunThatHasEndedKeepsItsIncidents() {
        String member = "/jobs/" + job + "/roster/members/a";
        api.put(member, Map.of("endpoint", "a:1", "roster", Map.of("maxWorkers", 1, "lease", "0s")))
                .ok();
        api.post(member + "/heartbeat", Map.of("step", 5)).ok();
        api.post(member + "/failures", Map.of("generation", 1, "exitStatus", 3, "lastLines", "ECC \u001b[2Jerror"))
                .ok();
        time.pass(Duration.ofSeconds(100));
        api.delete(member + "?exitStatus=0").ok();

        assertThat(ballast("status", job).out())
                .contains("succeeded", "goodput", "ECC")
                .containsPattern("1 +crash +0 +a +1\\d\\d s +the program of a exited with 3")
                .doesNotContain("\u001b");
        assertThat(Api.JSON
                        .readTree(ballast("status", job, "--json").out())
                        .at("/run/incidents/0/member")
                        .asString())
                .isEqualTo("a");
    }
}
