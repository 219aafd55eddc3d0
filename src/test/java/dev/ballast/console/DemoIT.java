package dev.ballast.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.BallastProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DemoIT {
    @Test
    void everyPageMovesAndNothingIsKept(@TempDir Path folder) throws IOException {
        try (BallastProcess server = new BallastProcess(folder, "--demo").start();
                Screen screen = new Screen(server.api().base())) {
            screen.open("/");
            screen.sees(".demo", "generated");
            screen.sees("main", "workers 3 and 7");
            Map<String, String> moving = new TreeMap<>(Map.of(
                    "jobs/demo-serving/experts",
                    "#figures",
                    "jobs/demo-training/roster",
                    "#members",
                    "jobs/demo-federated/federation",
                    "#rounds",
                    "jobs/demo-training",
                    "#events",
                    "hosts",
                    "#hosts"));
            moving.forEach((path, part) -> {
                screen.open("/console/" + path);
                screen.seesMovement(part);
                screen.photograph("demo-" + path.replaceAll(".*/", ""));
            });
            screen.open("/console/jobs/demo-serving/experts");
            screen.sees("#history", "all ranks have switched");
            showsTheRest(screen);
            screen.open("/");
            screen.photograph("demo-jobs");

            assertThat(screen.faults).isEmpty();
            assertThat(server.log()).doesNotContain("missed a turn");
            Path store = Path.of(Pattern.compile("store in (\\S+)")
                    .matcher(server.log())
                    .results()
                    .findAny()
                    .orElseThrow()
                    .group(1));
            assertThat(store).isNotEmptyDirectory();
            server.process().destroy();
            server.process().onExit().join();
            assertThat(store).doesNotExist();
            assertThat(folder.resolve("data")).doesNotExist();
        }
    }

    private static void showsTheRest(Screen screen) {
        screen.open("/console/jobs/demo-fleet/experts");
        screen.sees("#trial-chart", "At least");
        screen.sees("#time", "Under Ballast");
        screen.photograph("demo-fleet");

        screen.open("/console/jobs/demo-shadow/experts");
        screen.sees("#shadow", "Ballast would have had");
        screen.sees("#next", "canary");
        screen.seesNo("#apply");
        screen.photograph("demo-shadow");

        screen.open("/console/jobs/demo-routing/experts");
        screen.sees("#figures", "Predicted step");
        screen.sees("#figures", "other nodes in a layer");

        screen.open("/console/jobs/demo-straggler/roster");
        screen.sees("#members", "spare in place of worker-2");
        screen.sees("#incidents tr:has(details) [data-column=Rank]", "2");
        screen.sees("#incidents details", "out of memory");
        screen.sees("#timeline", "Crash");
        screen.sees("#timeline", "Straggler");
        screen.sees("#generations", "Straggler");
        screen.sees("#figures", "Goodput");
        screen.photograph("demo-straggler");

        screen.open("/console/jobs/demo-asynchronous/federation");
        screen.sees("#rounds", "Mean staleness");
        screen.sees("#rounds", "generated/round-");
        screen.photograph("demo-asynchronous");

        // Last, as a replica counts as silent only after a minute.
        screen.open("/console/jobs/demo-trouble/experts");
        screen.sees("#trouble", "Yes: decode-0");
        screen.sees("#replica-decode-0", "Silent");
        screen.photograph("demo-trouble");
    }
}
