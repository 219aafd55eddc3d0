package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.stream.IntStream;

/**
 * In a table with no header, finds the layer numbers, lists and totals that would otherwise pass for loads. What chance
 * could explain is a note, and the rest is refused.
 */
final class UnnamedColumns {
    /** Models start their experts within this many layers. */
    private static final int FIRST_LAYERS = 8;

    private static final int TELLING_ROWS = 4;
    private static final int WIDEST_GAP = 4;

    private UnnamedColumns() {}

    static void check(long[][] table, TraceBuilder tally) {
        long[][] rows = Arrays.stream(table).filter(row -> sum(row) > 0).toArray(long[][]::new);
        if (rows.length < 2) {
            return;
        }
        checkFirstColumn(rows, tally);
        int last = rows[0].length - 1;
        boolean telling = rows.length >= TELLING_ROWS;
        if (last > 2 && Arrays.stream(rows).allMatch(row -> sum(row) == 2.0 * row[last])) {
            doubt(telling, "the last column is the sum of the others", tally);
        }
        long[] bottom = rows[rows.length - 1];
        if (rows.length > 2
                && IntStream.rangeClosed(0, last).allMatch(at -> sum(column(rows, at)) == 2.0 * bottom[at])) {
            doubt(telling, "the last row is the sum of the others", tally);
        }
    }

    private static void checkFirstColumn(long[][] rows, TraceBuilder tally) {
        LongSummaryStatistics firsts = Arrays.stream(column(rows, 0)).summaryStatistics();
        long distinct = Arrays.stream(column(rows, 0)).distinct().count();
        long span = firsts.getMax() - firsts.getMin();
        if (firsts.getMax() >= Allowance.LAYERS || span > WIDEST_GAP * (distinct - 1)) {
            return;
        }
        boolean telling = rows.length >= TELLING_ROWS && firsts.getMin() < FIRST_LAYERS;
        boolean rising = IntStream.range(1, rows.length).allMatch(row -> rows[row][0] > rows[row - 1][0]);
        boolean dwarfed = Arrays.stream(rows).allMatch(row -> sum(row) > 2.0 * row[0] * row.length);
        if (rising || (distinct == rows.length && rows.length >= FIRST_LAYERS)) {
            boolean sure = (dwarfed && rows.length > 2) || (telling && rising && span == rows.length - 1);
            doubt(sure, "the first column looks like layer numbers", tally);
        } else if (telling && rows[0].length <= 4 && 2 * distinct <= rows.length) {
            long keys = Arrays.stream(rows)
                    .map(row -> Arrays.toString(Arrays.copyOf(row, Math.max(2, row.length - 1))))
                    .distinct()
                    .count();
            doubt(keys == rows.length, "the columns look like layer_id,expert_id,count", tally);
        }
    }

    private static void doubt(boolean sure, String finding, TraceBuilder tally) {
        if (sure) {
            throw Refusal.invalid("%s; add a header that names the columns, and label any total", finding);
        }
        tally.note("The table has no header and was taken for loads alone, though " + finding + ".");
    }

    private static long[] column(long[][] rows, int at) {
        return Arrays.stream(rows).mapToLong(row -> row[at]).toArray();
    }

    private static double sum(long[] counts) {
        return Arrays.stream(counts).asDoubleStream().sum();
    }
}
