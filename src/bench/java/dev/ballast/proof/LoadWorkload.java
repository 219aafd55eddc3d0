package dev.ballast.proof;

import dev.ballast.testing.Api;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** Each report adds one token to a cell of its own, so the window shows how often each counted. */
final class LoadWorkload implements Workload {
    private static final int LAYERS = 16;
    private static final int EXPERTS = 256;
    private static final int CELLS = LAYERS * EXPERTS;
    private static final int SENDERS = 4;

    private final Client client;
    private final History history;
    private final AtomicInteger sent = new AtomicInteger();
    private final Map<Integer, String> jobs = new ConcurrentHashMap<>();

    LoadWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
    }

    @Override
    public String ledger() {
        return "loads";
    }

    @Override
    public List<Runnable> clients() {
        return IntStream.range(0, SENDERS)
                .<Runnable>mapToObj(rank -> () -> report(rank))
                .toList();
    }

    /** Even ranks number their reports, and odd ones send keys. One report in ten is never retried. */
    private void report(int rank) {
        int id = sent.getAndIncrement();
        String path = jobs.computeIfAbsent(id / CELLS, this::declare) + "/loads";
        long[][] counts = new long[1][EXPERTS];
        counts[0][id % EXPERTS] = 1;
        Map<String, Object> report =
                new HashMap<>(Map.of("counts", counts, "rank", rank, "layer", id % CELLS / EXPERTS));
        if (rank % 2 == 0) {
            report.put("sequence", id);
        }
        Client sender = rank % 2 == 0 ? client : client.withKey(id);
        Optional<Api.Reply> reply =
                id % 10 == 0 ? sender.attempt("POST", path, report) : Optional.of(sender.send("POST", path, report));
        history.write(ledger(), id, reply.map(Api.Reply::ok).isPresent());
    }

    private String declare(int number) {
        String path = "/jobs/loads-" + number + "/experts";
        client.put(
                path,
                Map.of("layers", LAYERS, "experts", EXPERTS, "ranks", SENDERS, "slots", EXPERTS, "trigger", "MANUAL"));
        return path;
    }

    @Override
    public void audit() {
        jobs.forEach((number, path) -> {
            JsonNode counts = client.get(path + "/loads").get("counts");
            for (int cell = 0; cell < CELLS; cell++) {
                history.tally(
                        ledger(),
                        number * CELLS + cell,
                        counts.get(cell / EXPERTS).get(cell % EXPERTS).asLong());
            }
        });
    }
}
