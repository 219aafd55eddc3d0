package dev.ballast.proof;

import java.util.List;

/** Hosts describe themselves, each once. */
final class HostWorkload implements Workload {
    private static final String FACTS = """
            {"outputs": ["      NPU0  NPU1  CPU Affinity\\nNPU0  X     HCCS  0-3\\nNPU1  HCCS  X     0-3\\n"],
             "layout": {"online": "0-3", "sockets": ["0-3"], "nodes": [{"id": 0, "cpus": "0-3"}]}}""";

    private final Client client;
    private final History history;
    private int hosts;

    HostWorkload(Client client, History history) {
        this.client = client;
        this.history = history;
    }

    @Override
    public String ledger() {
        return "hosts";
    }

    @Override
    public List<Runnable> clients() {
        return List.of(() -> {
            String name = "node-" + ++hosts;
            client.put("/hosts/" + name, FACTS);
            history.write(ledger(), name, true);
            Traffic.pause(500);
        });
    }

    @Override
    public void audit() {
        client.list("/hosts")
                .forEach(host -> history.tally(ledger(), host.get("name").asString(), 1));
    }
}
