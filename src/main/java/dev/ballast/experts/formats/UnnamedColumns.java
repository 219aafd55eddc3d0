package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.stream.IntStream;

/** In a table with no header, finds the layer numbers, lists and totals that would otherwise pass for loads. */
final class UnnamedColumns {
    /** Models start their experts within this many layers, and no loads of this many rows look like numbering. */
    private static final int FEW = 8;

    private static final int WIDEST_GAP = 4;

    private UnnamedColumns() {}

    static void check(long[][] table, TraceBuilder tally) {
        long[][] rows = Arrays.stream(table).filter(row -> sum(row) > 0).toArray(long[][]::new);
        if (rows.length < 2) {
            return;
        }
        int last = rows[0].length - 1;
        LongSummaryStatistics firsts =
                Arrays.stream(rows).mapToLong(row -> row[0]).summaryStatistics();
        long distinct = Arrays.stream(rows).mapToLong(row -> row[0]).distinct().count();
        boolean numbering =
                firsts.getMax() < Allowance.LAYERS && firsts.getMax() - firsts.getMin() <= WIDEST_GAP * (distinct - 1);
        boolean startsLow = firsts.getMin() < FEW;
        boolean rising = IntStream.range(1, rows.length).allMatch(row -> rows[row][0] > rows[row - 1][0]);
        boolean dwarfed = Arrays.stream(rows).allMatch(row -> sum(row) > 2.0 * row[0] * row.length);
        if (numbering && startsLow && last <= 3 && rows.length >= 4 && 2 * distinct <= rows.length) {
            throw Refusal.invalid("the columns look like layer_id,expert_id,count; add a header that names them");
        }
        if (numbering && distinct == rows.length) {
            if (rows.length >= FEW ? startsLow || dwarfed : rising && rows.length > 2 && (startsLow || dwarfed)) {
                throw Refusal.invalid(
                        "the first column counts up from %d, like layer numbers; remove it, or add a header that names"
                                + " it layer or numbers the experts",
                        firsts.getMin());
            }
            if (rising) {
                tally.note("The first column rises like layer numbers, but has no header and was taken for expert 0.");
            }
        }
        if (last > 2 && Arrays.stream(rows).allMatch(row -> sum(row) == 2.0 * row[last])) {
            throw Refusal.invalid("the last column is the sum of the others; remove it, or add a header");
        }
        long[] bottom = rows[rows.length - 1];
        if (rows.length > 2
                && IntStream.rangeClosed(0, last)
                        .allMatch(at ->
                                Arrays.stream(rows).mapToDouble(row -> row[at]).sum() == 2.0 * bottom[at])) {
            throw Refusal.invalid("the last row is the sum of the others; remove it, or label it total");
        }
    }

    private static double sum(long[] counts) {
        return Arrays.stream(counts).asDoubleStream().sum();
    }
}
