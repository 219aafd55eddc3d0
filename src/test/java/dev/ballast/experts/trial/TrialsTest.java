package dev.ballast.experts.trial;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.testing.Api;
import dev.ballast.testing.TimedReplica;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class TrialsTest extends ExpertServerTest {
    private final String trials = path + "/trials";

    @Test
    void oneReplicaIsEnoughAndTheStallOfASwitchCountsForNeitherArm() {
        List<TimedReplica> one = fleet(true, 1.08, "only");
        start(Map.of()).ok();
        JsonNode trial = TimedReplica.runToVerdict(api, path, one);

        assertThat(trial.get("verdict").asString()).isEqualTo("FASTER");
        assertThat(trial.get("speedup").asDouble()).isCloseTo(1.08, within(1e-9));
        assertThat(trial.get("comparisons").asInt()).isEqualTo(10);
        assertThat(trial.get("ballastStalls").asDouble()).isZero();
        assertThat(shadows(one)).as("the job is still in shadow mode").containsOnly(true);
        assertThat(api.post(trials + "/1/cancel", null).ok().get("verdict").asString())
                .isEqualTo("FASTER");
    }

    @Test
    void slowerHandsEveryReplicaBackAndSaysWhyUntilTheModeIsSet() {
        List<TimedReplica> fleet = fleet(false, 0.9, "a", "b", "c", "d", "e");
        api.put(path + "/replicas/a", Map.of("shadow", false)).ok();
        start(Map.of()).ok();

        assertThat(TimedReplica.runToVerdict(api, path, fleet).get("verdict").asString())
                .isEqualTo("SLOWER");
        assertThat(shadows(fleet)).containsOnly(true);
        assertThat(concerns()).contains("Ballast was slower", "a speed-up of 0.900");
        assertThat(api.get("/jobs/" + job + "/events").ok().findValuesAsString("type"))
                .contains("TRIAL_SLOWER");
        setShadow(true);
        assertThat(concerns()).isEqualTo("[]");
    }

    @Test
    void aReplicaThatTimesNothingIsNamedAndLeftAloneUntilTheTimeLimit() {
        TimedReplica untimed = fleet(false, 1, "untimed").get(0);
        start(Map.of("timeLimit", "10m")).ok();

        assertThat(IntStream.range(0, 8)
                        .mapToObj(
                                cycle -> untimed.cycle(List.of()).get("shadow").asBoolean()))
                .containsOnly(false);
        assertThat(concerns()).contains("trial 1 is held up: on replica untimed, no steps are timed");
        time.pass(Duration.ofMinutes(11));
        JsonNode trial = api.get(trials + "/1?wait=30s").ok();
        assertThat(trial.get("verdict").asString()).isEqualTo("INCONCLUSIVE");
        assertThat(trial.get("reason").asString()).contains("within 10m", "no steps are timed");
        assertThat(trial.get("speedup").isNull()).isTrue();
    }

    @Test
    void handingTheFleetBackEndsATrialEvenInShadowMode() {
        List<TimedReplica> fleet = fleet(true, 1.1, "a", "b");
        start(Map.of()).ok();
        assertThat(Stream.generate(() -> shadows(fleet)).limit(4).flatMap(List::stream))
                .contains(false);

        setShadow(true);
        assertThat(api.get(trials + "/1").ok().get("verdict").asString()).isEqualTo("CANCELLED");
        assertThat(Stream.generate(() -> shadows(fleet)).limit(4).flatMap(List::stream))
                .containsOnly(true);
    }

    @Test
    void aRetryStartsNoSecondTrialAndEarlierOnesStayListed() {
        fleet(false, 1, "a");
        Api keyed = api.with("Idempotency-Key", "first");
        assertThat(keyed.post(trials, Map.of()).ok())
                .isEqualTo(keyed.post(trials, Map.of()).ok());
        assertThat(start(Map.of()).refused(409)).contains("trial 1 is still running");
        api.post(trials + "/1/cancel", null).ok();
        start(Map.of()).ok();

        assertThat(api.get(trials).ok().findValuesAsString("verdict")).containsExactly("RUNNING", "CANCELLED");
        assertThat(api.get(trials + "/0").refused(404)).contains("has no trial 0");
    }

    @Test
    void aCanaryThatHasGoneNeitherBlocksATrialNorWidensIt() {
        List<TimedReplica> fleet = fleet(true, 1, "a", "b");
        api.put(path + "/replicas/gone", Map.of("shadow", false)).ok();
        assertThat(start(Map.of()).refused(409)).contains("canaries send no cycles");
        api.put(path + "/replicas/b", Map.of("shadow", false)).ok();
        start(Map.of()).ok();
        fleet.forEach(TimedReplica::cycle);

        assertThat(api.get(trials + "/1").ok().findValuesAsString("name")).containsExactly("b");
    }

    @Test
    void refusesATrialThatCouldReachNoVerdict() {
        declare().ok();
        assertThat(start(Map.of()).refused(409)).contains("not ENGINE");
        api.delete("/jobs/" + job).ok();
        TimedReplica.declare(api, path, false);
        assertThat(start(Map.of()).refused(409)).contains("no replica that could take part");
        new TimedReplica(api, path, "a", 1).cycle();
        assertThat(start(Map.of("replicas", List.of("typo"))).refused(409)).contains("'typo' is unknown");
        api.post(path + "/pause", null).ok();
        assertThat(start(Map.of()).refused(409)).contains("is paused; resume it");
    }

    private List<TimedReplica> fleet(boolean shadow, double speedup, String... names) {
        TimedReplica.declare(api, path, shadow);
        List<TimedReplica> fleet = Stream.of(names)
                .map(name -> new TimedReplica(api, path, name, speedup))
                .toList();
        fleet.forEach(TimedReplica::cycle);
        return fleet;
    }

    private Api.Reply start(Map<String, ?> request) {
        return api.post(trials, request);
    }

    private void setShadow(boolean shadow) {
        api.send("PATCH", path, Map.of("shadow", shadow)).ok();
    }

    /** What each is told at its next cycle. */
    private static List<Boolean> shadows(List<TimedReplica> fleet) {
        return fleet.stream()
                .map(replica -> replica.cycle().get("shadow").asBoolean())
                .toList();
    }
}
