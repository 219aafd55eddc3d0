package dev.ballast.experts.rules.loads;

import static java.util.Objects.requireNonNullElse;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The sequence numbers that one sender has used, as runs, for each of its streams (a layer, or the whole model).
 * Reports may arrive out of order. Past a few dozen gaps the oldest is closed, and what was in it counts as seen.
 */
public final class SeenSequences {
    static final int RUNS_KEPT = 64;

    /** By stream: the first number of each run, and its last. */
    private final Map<Integer, NavigableMap<Long, Long>> streams = new TreeMap<>();

    boolean contains(int stream, long sequence) {
        Map.Entry<Long, Long> run = runsOf(stream).floorEntry(sequence);
        return run != null && sequence <= run.getValue();
    }

    boolean hasLaterThan(int stream, long sequence) {
        Map.Entry<Long, Long> newest = runsOf(stream).lastEntry();
        return newest != null && newest.getValue() > sequence;
    }

    /** Takes a number that is not yet there. */
    void add(int stream, long sequence) {
        NavigableMap<Long, Long> runs = runsOf(stream);
        Map.Entry<Long, Long> before = runs.floorEntry(sequence);
        long first = before != null && before.getValue() == sequence - 1 ? before.getKey() : sequence;
        runs.put(first, requireNonNullElse(runs.remove(sequence + 1), sequence));
        if (runs.size() > RUNS_KEPT) {
            long oldest = runs.pollFirstEntry().getKey();
            runs.put(oldest, runs.pollFirstEntry().getValue());
        }
    }

    /** A row for each stream: its number, then the two ends of each run. */
    public long[][] toRows() {
        long[][] rows = new long[streams.size()][];
        int index = 0;
        for (Map.Entry<Integer, NavigableMap<Long, Long>> stream : streams.entrySet()) {
            long[] row = new long[1 + 2 * stream.getValue().size()];
            int at = 0;
            row[at++] = stream.getKey();
            for (Map.Entry<Long, Long> run : stream.getValue().entrySet()) {
                row[at++] = run.getKey();
                row[at++] = run.getValue();
            }
            rows[index++] = row;
        }
        return rows;
    }

    public static SeenSequences fromRows(long[][] rows) {
        SeenSequences seen = new SeenSequences();
        for (long[] row : rows) {
            for (int at = 1; at < row.length; at += 2) {
                seen.runsOf((int) row[0]).put(row[at], row[at + 1]);
            }
        }
        return seen;
    }

    private NavigableMap<Long, Long> runsOf(int stream) {
        return streams.computeIfAbsent(stream, key -> new TreeMap<>());
    }
}
