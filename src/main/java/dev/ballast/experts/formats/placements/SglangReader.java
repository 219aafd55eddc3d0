package dev.ballast.experts.formats.placements;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.dispatch.Senders;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Where SGLang 1.0 sends tokens after it has read a placement file. A rank with no copy near it draws one. The draws
 * are meant to share the ranks out evenly, but each rank skips the experts that it has near, so their seeded generators
 * fall out of step. The result is uneven, and the same at every start.
 */
public final class SglangReader {
    private static final int SEED = 42;
    /** A few seconds' worth. */
    private static final double MOST_DRAWS = 5e8;

    private final int ranks;
    private final int slotsPerRank;
    private final Senders senders;
    private final PythonRandom[] generators;

    private SglangReader(PlacementExport export, int nodes) {
        ranks = export.ranks();
        slotsPerRank = export.slotsPerRank();
        senders = new Senders(Dispatch.NEAREST, IntStream.range(0, ranks).toArray(), ranks, ranks / nodes, 0);
        generators = new PythonRandom[ranks];
        Arrays.setAll(generators, rank -> new PythonRandom(SEED));
    }

    /** The table that SGLang ends up with, for every layer but the draft ones. Empty if the shape is too large. */
    public static Optional<DispatchTable> table(PlacementExport export, int nodes) {
        int[][] rows = PlacementWriters.everyLayer(export);
        double copied = Math.min(export.experts(), export.slots() - export.experts());
        if (rows.length * copied * export.ranks() * export.ranks() > MOST_DRAWS) {
            return Optional.empty();
        }
        SglangReader reader = new SglangReader(export, nodes);
        // The draws must be made in this order.
        int[][][] slots = new int[rows.length][][];
        Arrays.setAll(
                slots,
                layer -> Arrays.stream(Placements.slotsByExpert(rows[layer], export.experts()))
                        .map(reader::bySender)
                        .toArray(int[][]::new));
        return Optional.of(new DispatchTable(slots));
    }

    private int[] bySender(int[] copies) {
        if (copies.length == 1) {
            return copies;
        }
        int[] nearest = senders.choices(
                IntStream.of(copies).map(slot -> slot / slotsPerRank).toArray());
        int drawing = (int) Arrays.stream(nearest).filter(slot -> slot < 0).count();
        int[] slots = new int[ranks];
        int position = 0;
        for (int rank = 0; rank < ranks; rank++) {
            slots[rank] = nearest[rank] >= 0
                    ? copies[nearest[rank]]
                    : copies[deal(generators[rank], copies.length, drawing)[position++]];
        }
        return slots;
    }

    /** A copy for each of the ranks that draw, as one of them deals them. */
    private static int[] deal(PythonRandom random, int copies, int drawing) {
        int[] dealt = new int[drawing];
        Arrays.setAll(dealt, at -> at % copies);
        int[] rest = random.sample(copies, drawing % copies);
        System.arraycopy(rest, 0, dealt, drawing - rest.length, rest.length);
        random.shuffle(dealt);
        return dealt;
    }
}
