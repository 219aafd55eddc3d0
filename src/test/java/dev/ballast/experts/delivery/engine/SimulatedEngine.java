package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.store.Documents;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** One replica's side of a simulation: what it holds, and the cycle that it is in. */
final class SimulatedEngine {
    static final int LAYERS = 2;
    static final int EXPERTS = 8;

    final String name;
    int life;
    int width;
    int ranks;
    List<Integer> dead = List.of();
    int[][] placement;
    String tableId;
    long number;

    /** The cycle that it has sent, until it has acted on the answer. */
    CycleRequest open;

    /** The first answer to that cycle, whether or not it arrived. */
    CycleAnswer first;

    SimulatedEngine(String name) {
        this.name = name;
        restart(3);
    }

    String incarnation() {
        return "life " + life;
    }

    void restart(int slotsPerRank) {
        life++;
        width = slotsPerRank;
        ranks = 4;
        dead = List.of();
        placement = Placements.initial(shape());
        tableId = null;
        number = 0;
        open = null;
    }

    Shape shape() {
        return new Shape(LAYERS, EXPERTS, ranks, ranks * width, 1, 0);
    }

    void send(long[][] counts) {
        Map<String, Object> body =
                new HashMap<>(Map.of("incarnation", incarnation(), "placement", placement, "counts", counts));
        body.putAll(
                Map.of("ranks", ranks, "deadRanks", dead, "slotsPerRank", width, "routes", true, "changesOnly", true));
        body.put("tableId", tableId);
        number++;
        open = Documents.read(Documents.write(body), CycleRequest.class);
        first = null;
    }

    void follow(CycleAnswer answer, Random random) {
        if (answer.shadow()) {
            balanceItself(random);
        } else {
            placement = answer.changedLayers().isEmpty() ? placement : answer.placement();
            tableId = answer.tableId();
        }
        open = null;
    }

    /** Any valid placement stands in for that of the engine's own balancer. */
    private void balanceItself(Random random) {
        tableId = null;
        placement = new int[LAYERS][ranks * width];
        for (int layer = 0; layer < LAYERS; layer++) {
            int next = layer + LAYERS * random.nextInt(EXPERTS);
            for (int slot = 0; slot < ranks * width; slot++) {
                placement[layer][slot] = dead.contains(slot / width) ? Placements.EMPTY : next++ % EXPERTS;
            }
        }
    }
}
