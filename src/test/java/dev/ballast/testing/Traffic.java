package dev.ballast.testing;

import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** Gives the job "example" a little of every feature, under the names that the OpenAPI document's examples use. */
public final class Traffic {
    private static final String JOB = "/jobs/example";

    private Traffic() {}

    public static void useEveryFeature(Api api) {
        balanceExperts(api, JOB + "/experts");
        runRound(api, JOB + "/federation");
        formRoster(api, JOB + "/roster");
    }

    /** Gives the job "fleet" a replica, and a trial with a verdict. */
    public static void runTrial(Api api) {
        String experts = "/jobs/fleet/experts";
        TimedReplica.declare(api, experts, false);
        TimedReplica replica = new TimedReplica(api, experts, "a", 1.1);
        replica.cycle();
        api.post(experts + "/trials", Map.of()).ok();
        TimedReplica.runToVerdict(api, experts, List.of(replica));
    }

    private static void balanceExperts(Api api, String experts) {
        int[][] counts = {{90, 1, 1, 1, 1, 1, 1, 40}, {1, 1, 1, 1, 70, 80, 1, 1}};
        api.put(experts, Map.of("layers", 2, "experts", 8, "ranks", 4, "slots", 12, "trigger", "MANUAL"))
                .ok();
        api.post(experts + "/loads", Map.of("counts", counts)).ok();
        JsonNode id = api.post(experts + "/rearrangements", "{}").ok().get("id");
        for (String phase : List.of("STAGED", "SWITCHED")) {
            for (int rank = 0; rank < 4; rank++) {
                api.post(experts + "/rearrangements/" + id + "/acks", Map.of("rank", rank, "phase", phase))
                        .ok();
            }
        }
        api.post(experts + "/loads", Map.of("counts", counts, "rank", 0, "sequence", 1))
                .ok();
    }

    private static void runRound(Api api, String federation) {
        api.put(federation, Map.of("clientsPerRound", 1, "minClients", 1, "rounds", 100))
                .ok();
        api.put(federation + "/clients/phone-1", Map.of("samples", 500)).ok();
        api.post(
                        federation + "/clients/phone-1/results",
                        Map.of("round", 1, "loss", 0.4, "samples", 500, "seconds", 12.5))
                .ok();
    }

    private static void formRoster(Api api, String roster) {
        api.put(roster, Map.of("mode", "COLLECTIVE", "minWorkers", 1, "maxWorkers", 1))
                .ok();
        api.put(roster + "/members/worker-0", Map.of("role", "WORKER", "endpoint", "127.0.0.1:6170"))
                .ok();
    }
}
