package dev.ballast.experts.formats.loads;

import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.BitSet;

/** Tells routing from loads. Both are arrays of whole numbers, and ids taken for counts give a map of a few experts. */
public final class ExpertIds {
    public static final int MOST_PICKS = 32;

    /** Counts would repeat a value within a row this often by chance, so that e^-8 of them pass for ids. */
    private static final double EXPECTED_REPEATS = 8;

    private ExpertIds() {}

    static LoadTrace refuseAsCounts(LoadTrace trace) {
        if (trace.experts() <= MOST_PICKS && !layersAgree(trace) && readsAsChoices(trace)) {
            throw Refusal.invalid(
                            "these are the ids of the experts that tokens chose, %d at a time, and not counts;"
                                    + " give the file as routing (ballast plan --routing FILE --experts E --batch B)",
                            trace.experts())
                    .with("holds", "routing");
        }
        return trace;
    }

    /** Every layer of a step counts the same tokens. One layer alone shows nothing. */
    private static boolean layersAgree(LoadTrace trace) {
        return trace.rows() > 1
                && trace.steps().stream()
                        .allMatch(step -> Arrays.stream(step)
                                        .mapToLong(row -> Arrays.stream(row).sum())
                                        .filter(sum -> sum != 0)
                                        .distinct()
                                        .count()
                                <= 1);
    }

    /** Ids never repeat within a row, and over many rows they fill a small range again and again. */
    private static boolean readsAsChoices(LoadTrace trace) {
        int picks = trace.experts();
        BitSet seen = new BitSet();
        short[] ids = new short[picks];
        long rows = 0;
        for (long[][] step : trace.steps()) {
            for (long[] row : step) {
                for (int pick = 0; pick < picks; pick++) {
                    if (row[pick] < 0 || row[pick] >= Shape.MAX_EXPERTS) {
                        return false;
                    }
                    ids[pick] = (short) row[pick];
                    seen.set(ids[pick]);
                }
                if (isChoice(ids, 0, picks)) {
                    rows++;
                } else if (!isBlank(ids, 0, picks)) {
                    return false;
                }
            }
        }
        int range = seen.length();
        double pairs = Math.max(1, picks * (picks - 1) / 2);
        return 2 * seen.cardinality() >= range
                && rows * picks >= 2L * range
                && rows * pairs >= EXPECTED_REPEATS * range;
    }

    /** Whether a row is as the engine's buffer began. */
    public static boolean isBlank(short[] ids, int start, int picks) {
        for (int at = start + 1; at < start + picks; at++) {
            if (ids[at] != ids[start]) {
                return false;
            }
        }
        return ids[start] <= 0;
    }

    /** Whether a row names so many different experts. */
    public static boolean isChoice(short[] ids, int start, int picks) {
        for (int at = start; at < start + picks; at++) {
            if (ids[at] < 0) {
                return false;
            }
            for (int earlier = start; earlier < at; earlier++) {
                if (ids[earlier] == ids[at]) {
                    return false;
                }
            }
        }
        return true;
    }
}
