package dev.ballast.proof;

import dev.ballast.testing.Api;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** An operator triggers and now and then cancels; ranks stage and switch; a watcher reads the live placement. */
final class RearrangementWorkload implements Workload {
    private static final String JOB = "/jobs/rearranged/experts";
    private static final String VERSION = "the live version";
    private static final int RANKS = 3;
    private static final int SLOTS_PER_RANK = 5;

    private final Client client;
    private final History history;
    private int triggers;
    private long inFlight = -1;

    RearrangementWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
        client.put(JOB, """
                {"layers": 2, "experts": 12, "ranks": 3, "slots": 15, "trigger": "MANUAL", "history": 100000}""");
    }

    @Override
    public String ledger() {
        return "rearrangements";
    }

    @Override
    public List<Runnable> clients() {
        List<Runnable> clients = new ArrayList<>(List.of(this::operate, this::watch));
        for (int rank = 0; rank < RANKS; rank++) {
            int own = rank;
            Map<Long, JsonNode> staged = new HashMap<>();
            clients.add(() -> obey(own, staged));
        }
        return clients;
    }

    private void operate() {
        if (inFlight >= 0) {
            String state = client.get(JOB + "/rearrangements/" + inFlight + "?wait=1s")
                    .get("state")
                    .asString();
            if (state.equals("STAGING") || state.equals("SWITCHING")) {
                return;
            }
        }
        triggers++;
        client.withKey("loads " + triggers).post(JOB + "/loads", Map.of("counts", Traffic.skewedLoads(2, 12)));
        JsonNode change = client.withKey("trigger " + triggers).post(JOB + "/rearrangements", Map.of("mode", "REPLAN"));
        if (Traffic.isSkipped(change)) {
            return;
        }
        inFlight = change.get("id").asLong();
        history.write(ledger(), inFlight, true);
        if (triggers % 4 == 0) {
            Api.Reply cancelled = client.send("POST", JOB + "/rearrangements/" + inFlight + "/cancel", null);
            if (cancelled.status() != 409) {
                noteVerdict(cancelled.ok());
            }
        }
    }

    private void obey(int rank, Map<Long, JsonNode> staged) {
        long asked = System.nanoTime();
        JsonNode instruction = client.get(JOB + "/ranks/" + rank + "/instruction?wait=1s");
        long id = instruction.path("rearrangement").asLong(-1);
        long version = instruction.get("placementVersion").asLong();
        switch (instruction.get("action").asString()) {
            case "STAGE" -> {
                staged.put(id, instruction.get("layers"));
                acknowledge(id, rank, "STAGED");
                history.claim("the staging of %d by rank %d".formatted(id, rank), "acknowledged at " + asked);
            }
            case "SWITCH" -> {
                history.claim("the verdict on " + id, "committed");
                history.claim("the maker of version " + version, id);
                history.reading(VERSION, version, asked);
                staged.remove(id)
                        .forEach(layer -> claimSlots(
                                version,
                                layer.get("layer").asInt(),
                                rank,
                                layer.get("slots").valueStream()));
                acknowledge(id, rank, "SWITCHED");
            }
            case "ABORT" -> {
                history.claim("the verdict on " + id, "aborted");
                acknowledge(id, rank, "ABORTED");
            }
            default -> history.reading(VERSION, version, asked);
        }
    }

    private void acknowledge(long id, int rank, String phase) {
        client.post(JOB + "/rearrangements/" + id + "/acks", Map.of("rank", rank, "phase", phase));
    }

    private void watch() {
        long asked = System.nanoTime();
        JsonNode live = client.get(JOB + "/placement");
        long version = live.get("version").asLong();
        history.reading(VERSION, version, asked);
        for (int layer = 0; layer < live.get("placement").size(); layer++) {
            for (int rank = 0; rank < RANKS; rank++) {
                Stream<JsonNode> slots = live.get("placement").get(layer).valueStream();
                claimSlots(
                        version,
                        layer,
                        rank,
                        slots.skip((long) rank * SLOTS_PER_RANK).limit(SLOTS_PER_RANK));
            }
        }
        Traffic.pause(50);
    }

    private void claimSlots(long version, int layer, int rank, Stream<JsonNode> slots) {
        history.claim("layer %d of rank %d in version %d".formatted(layer, rank, version), slots.toList());
    }

    private void noteVerdict(JsonNode change) {
        long id = change.get("id").asLong();
        String state = change.get("state").asString();
        if (state.equals("SWITCHING") || state.equals("DONE")) {
            history.claim("the verdict on " + id, "committed");
            history.claim("the maker of version " + change.get("toVersion"), id);
            history.claim("the successor of version " + change.get("fromVersion"), id);
        } else {
            history.claim("the verdict on " + id, state.equals("STAGING") ? "open" : "aborted");
        }
    }

    @Override
    public void audit() {
        watch();
        for (JsonNode change : client.list(JOB + "/rearrangements")) {
            if (!Traffic.isSkipped(change)) {
                history.tally(ledger(), change.get("id").asLong(), 1);
                noteVerdict(change);
            }
        }
    }
}
