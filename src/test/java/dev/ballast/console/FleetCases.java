package dev.ballast.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.TimedReplica;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The page of a fleet. {@link ConsoleIT} runs these in its browser. */
abstract class FleetCases {
    private static final String PATH = "/jobs/fleet/experts";

    private final Api api;
    private final Screen screen;

    FleetCases(Api api, Screen screen) {
        this.api = api;
        this.screen = screen;
    }

    @Test
    void anOperatorGoesFromShadowModeToACanaryATrialLiveAndBack() {
        TimedReplica.declare(api, PATH, true);
        screen.open("/console" + PATH);
        screen.sees("#next", "Start an engine");
        screen.sees("#gain", "Unknown");
        TimedReplica a = new TimedReplica(api, PATH, "a", 1.25);
        TimedReplica b = new TimedReplica(api, PATH, "b", 1.25);
        screen.page.waitForCondition(() -> {
            a.cycle();
            b.cycle();
            return api.get(PATH + "/replicas/a").ok().at("/shadow/cycles").asInt() > 2;
        });
        screen.sees("#shadow", "Ballast would have had");
        screen.photograph("fleet-shadow");

        screen.click("#canary");
        screen.sees("#replica-a", "canary");
        assertThat(a.cycle().get("shadow").asBoolean()).isFalse();
        assertThat(b.cycle().get("shadow").asBoolean()).isTrue();

        screen.click("#start-trial");
        screen.sees("#next", "Wait for the verdict");
        JsonNode trial = TimedReplica.runToVerdict(api, PATH, List.of(a, b));
        assertThat(trial.get("replicas").findValuesAsString("name")).containsExactly("a");
        screen.sees("#trial", "Faster");
        screen.sees("#gain", "+25.0%");
        screen.sees("#gain", predicted());
        screen.sees("#trial-chart", "At least");
        screen.photograph("fleet-trial");

        screen.click("#go-live");
        screen.sees("#next", "Nothing to do");
        assertThat(b.cycle().get("shadow").asBoolean()).isFalse();
        screen.click("#hand-back");
        screen.sees("#trouble", "The job is in shadow mode");
        assertThat(List.of(a.cycle(), b.cycle()))
                .allMatch(answer -> answer.get("shadow").asBoolean());
    }

    @Test
    void aRollbackNamesItsReplicaAndShowsItsCostFirst() {
        TimedReplica.declare(api, PATH, false);
        TimedReplica a = new TimedReplica(api, PATH, "a", 1);
        TimedReplica b = new TimedReplica(api, PATH, "b", 1);
        a.cycle();
        int moves = b.cycle().get("moves").asInt();
        a.cycle();
        b.cycle();
        screen.open("/console" + PATH);
        screen.click("#open-b");
        screen.sees("#replica h2", "Replica b");

        screen.click("#undo");
        screen.sees("#change h2", "of b");
        screen.sees("#change-state", "Moves" + moves);
        screen.sees("#change-state", "Starting it pauses the triggers");
        assertThat(api.get(PATH).ok().get("paused").asBoolean()).isFalse();
        screen.photograph("fleet-rollback");
        screen.click("#apply");
        screen.sees("#next", "Resume the triggers");
        assertThat(a.cycle().get("moves").asInt()).isZero();
        assertThat(b.cycle().get("moves").asInt()).isEqualTo(moves);
        b.cycle();
        screen.sees("#history", "Rollback of");
        screen.sees("#history", "undone by");
    }

    @Test
    void aRefusedReplicaIsNamedUntilItIsForgotten() {
        TimedReplica.declare(api, PATH, false);
        new TimedReplica(api, PATH, "a", 1).cycle();
        api.put(PATH + "/replicas/stranger/cycles/1", Map.of("placement", new int[][] {{0, 1}}, "counts", new int[][] {
            {1, 1}
        }));
        screen.open("/console" + PATH);
        screen.sees("#trouble", "Yes: stranger");
        screen.sees("#next", "See to the replicas");
        screen.click("#dismiss-stranger");
        screen.sees("#trouble strong", "No");
    }

    /** The engine's predicted time over Ballast's, summed over the replicas that shadow mode has compared. */
    private String predicted() {
        JsonNode replicas = api.get(PATH + "/replicas").ok();
        double engine = 0;
        double ballast = 0;
        for (JsonNode replica : replicas) {
            engine += replica.at("/shadow/engineTime/total").asDouble(0);
            ballast += replica.at("/shadow/ballastTime/total").asDouble(0);
        }
        return String.format(Locale.ROOT, "Predicted+%.1f%%", 100 * (engine / ballast - 1));
    }
}
