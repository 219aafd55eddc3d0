package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.model.LayerRows.Convention;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Gathers the counts of one file or many. Counts that name their step and layer add up, which is how the ranks' files
 * combine. Whole traces follow one another.
 */
final class TraceBuilder {
    /** What a row's entries in the maps weigh, in counts. */
    private static final int ENTRY_OVERHEAD = 16;

    private static final int MOST_NOTES = 8;

    private final Allowance allowance;
    private final SortedMap<Long, Map<Integer, long[]>> named = new TreeMap<>();
    private final SortedSet<Integer> layers = new TreeSet<>();
    private final List<LoadTrace> traces = new ArrayList<>();
    private final Set<String> notes = new LinkedHashSet<>();
    private Convention convention = Convention.UNKNOWN;
    private boolean sparse;
    private int rankFiles;
    private int experts;
    private int declaredExperts;

    TraceBuilder(Allowance allowance) {
        this.allowance = allowance;
    }

    void append(LoadTrace trace) {
        if (!traces.isEmpty() && !trace.layerNumbers().equals(traces.get(0).layerNumbers())) {
            throw Refusal.invalid("its layers are not those of the files before it");
        }
        traces.add(trace);
        trace.notes().forEach(this::note);
        convention = trace.origin().convention();
    }

    /** A guess that a reader had to make. */
    void note(String text) {
        if (notes.size() < MOST_NOTES) {
            notes.add(text);
        }
    }

    /** The file lists only the experts that got tokens. */
    void expectMoreExperts() {
        sparse = true;
    }

    /** The file is one of those that an engine's ranks each write. */
    void countRankFile(Convention ofEngine) {
        convention = ofEngine;
        rankFiles++;
    }

    void add(long step, int layer, long[] counts, String place) {
        if (experts > 0 && counts.length != experts) {
            throw Refusal.invalid("%s has %d counts, but those before it have %d", place, counts.length, experts);
        }
        long[] row = row(step, layer, counts.length);
        for (int expert = 0; expert < counts.length; expert++) {
            row[expert] = LoadTrace.add(row[expert], counts[expert]);
        }
    }

    /** The running sums of one layer in one step, with room for at least {@code width} experts. */
    long[] row(long step, int layer, int width) {
        Allowance.checkLayers(layer + 1L, "the file");
        Allowance.checkColumns(width, "the file");
        layers.add(layer);
        experts = Math.max(experts, width);
        Map<Integer, long[]> rows = named.computeIfAbsent(step, unused -> new TreeMap<>());
        long[] row = rows.get(layer);
        if (row == null) {
            allowance.takeRows(1, ENTRY_OVERHEAD, "the file");
            row = new long[0];
        }
        if (row.length < width) {
            int room = Math.min(Allowance.COLUMNS, Math.max(experts, 2 * row.length));
            allowance.takeRows(1, room - row.length, "the file");
            row = Arrays.copyOf(row, room);
            rows.put(layer, row);
        }
        return row;
    }

    /** TensorRT-LLM's number of experts, or 0. */
    void expectExperts(int count) {
        declaredExperts = count;
    }

    LoadTrace trace() {
        if (!named.isEmpty() && !traces.isEmpty()) {
            throw Refusal.invalid("the files are of different kinds; keep those of one recording");
        }
        if (rankFiles == 1) {
            note("This is one rank's file; if the other ranks counted tokens of their own, give the whole folder.");
        }
        LoadTrace.Origin origin = new LoadTrace.Origin(convention, sparse, List.copyOf(notes));
        LoadTrace trace = traces.isEmpty()
                ? new LoadTrace(named.values().stream().map(this::matrix).toList(), List.copyOf(layers), origin)
                : new LoadTrace(
                        traces.stream().flatMap(one -> one.steps().stream()).toList(),
                        traces.get(0).layerNumbers(),
                        origin);
        if (declaredExperts > 0 && trace.experts() != declaredExperts) {
            throw Refusal.invalid(
                    "there are %d counts a layer, but meta_info.json has %d experts; record with the load balancer off,"
                            + " so that counts are by expert and not by slot",
                    trace.experts(), declaredExperts);
        }
        return ExpertIds.refuseAsCounts(trace).unlessRunningTotals();
    }

    private long[][] matrix(Map<Integer, long[]> rows) {
        return layers.stream()
                .map(layer -> {
                    long[] row = rows.getOrDefault(layer, new long[0]);
                    if (row.length < experts) {
                        allowance.takeRows(1, experts - row.length, "the file");
                    }
                    return row.length == experts ? row : Arrays.copyOf(row, experts);
                })
                .toArray(long[][]::new);
    }
}
