package dev.ballast.federation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class FederationRestartIT {
    private static final int ROUNDS = 44;

    /** Past round 40, so that Oort's pacer has moved on what it gathered before the crash. */
    @Test
    void aJobThatIsKilledMidRoundChoosesAsOneThatIsNot(@TempDir Path folder) throws IOException {
        try (BallastProcess server = new BallastProcess(folder).start()) {
            Api api = server.api();
            List<String> unbroken = new ArrayList<>();
            declare(api, "unbroken");
            IntStream.range(0, ROUNDS).forEach(round -> unbroken.add(play(api, "unbroken")));

            List<String> broken = new ArrayList<>();
            declare(api, "broken");
            IntStream.range(0, ROUNDS / 2).forEach(round -> broken.add(play(api, "broken")));
            server.kill();
            server.start();
            IntStream.range(ROUNDS / 2, ROUNDS).forEach(round -> broken.add(play(api, "broken")));

            assertThat(broken).isEqualTo(unbroken);
            assertThat(Set.copyOf(broken)).hasSizeGreaterThan(10);
            assertThat(api.get("/jobs/broken/federation").ok().get("state").asString())
                    .isEqualTo("FINISHED");
        }
    }

    private static void declare(Api api, String job) {
        String base = "/jobs/" + job + "/federation";
        api.put(
                        base,
                        Map.of(
                                "clientsPerRound",
                                3,
                                "overSelection",
                                1,
                                "minClients",
                                12,
                                "rounds",
                                ROUNDS,
                                "selector",
                                "OORT",
                                "clientLease",
                                "1h"))
                .ok();
        IntStream.rangeClosed(1, 12)
                .forEach(id ->
                        api.put(base + "/clients/" + id, Map.of("samples", 100)).ok());
    }

    /** Answers the open round, and returns who was chosen and why. */
    private static String play(Api api, String job) {
        String base = "/jobs/" + job + "/federation";
        int round = api.get(base).ok().at("/round/number").asInt();
        JsonNode chosen = api.get(base + "/rounds/" + round + "/assignments").ok();
        Map<String, Object> results = new TreeMap<>();
        for (String id : chosen.findValuesAsString("client")) {
            results.put(id, Map.of("round", round, "loss", 1, "seconds", 10 + Integer.parseInt(id)));
        }
        api.post(base + "/results", Map.of("results", results)).ok();
        return results.keySet() + " " + chosen.findValuesAsString("reason");
    }
}
