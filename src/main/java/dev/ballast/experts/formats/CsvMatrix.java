package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** CSV with a row for each layer and a column for each expert. A header and a column of layers are optional. */
final class CsvMatrix {
    /** From this many, numbers that count up are taken for labels and not for loads. */
    private static final int TELLING_COLUMNS = 8;

    private static final int TELLING_ROWS = 4;
    private static final String TOTAL = "(grand)?totals?|sum";

    private final @Nullable CsvLine header;
    private final int margin;
    private final boolean labelled;
    private final int width;
    private final int[] columns;

    private CsvMatrix(@Nullable CsvLine above, CsvLine first) {
        width = first.size();
        header = above != null && above.size() == width ? above : null;
        margin = (int) IntStream.range(0, width)
                .takeWhile(column -> first.cell(column).isEmpty()
                        && (header == null || header.cell(column).isEmpty()))
                .count();
        labelled = (!first.isNumber(margin) && first.label(margin) >= 0)
                || (header != null && header.label(margin) < 0 && header.label(margin + 1) >= 0)
                || (header != null && header.heading(margin).contains("layer"));
        columns = expertColumns(margin + (labelled ? 1 : 0));
    }

    static LoadTrace read(@Nullable CsvLine above, CsvLine first, Iterator<CsvLine> rest, Allowance allowance) {
        CsvMatrix matrix = new CsvMatrix(above, first);
        SortedMap<Integer, long[]> rows = new TreeMap<>();
        matrix.add(first, rows, allowance);
        while (rest.hasNext()) {
            CsvLine line = rest.next();
            if (!isRemark(line)) {
                matrix.add(line, rows, allowance);
            }
        }
        long[][] counts = rows.values().toArray(long[][]::new);
        if (!matrix.labelled) {
            refuseHiddenLabels(counts);
        }
        return new LoadTrace(List.<long[][]>of(counts), matrix.labelled ? List.copyOf(rows.keySet()) : List.of());
    }

    /** Whether the line is a header of bare expert numbers, as pandas writes. */
    static boolean isColumnNumbers(CsvLine line) {
        int start = (int) IntStream.range(0, line.size())
                .takeWhile(column -> !line.isNumber(column))
                .count();
        int first = line.label(start);
        boolean corner = start > 0 && line.label(start - 1) < 0;
        return (first == 0 || first == 1)
                && line.size() - start >= (corner ? 2 : TELLING_COLUMNS)
                && IntStream.range(start, line.size())
                        .allMatch(column -> line.cell(column).equals(Integer.toString(first + column - start)));
    }

    /** A comment, a line of totals, or a lone note under the table. */
    static boolean isRemark(CsvLine line) {
        String start = line.cell(0);
        if (start.isEmpty() || Character.isDigit(start.charAt(0))) {
            return false;
        }
        return start.startsWith("#")
                || line.heading(0).matches(TOTAL)
                || (line.size() == 1 && line.label(0) < 0 && !line.isNumber(0));
    }

    private void add(CsvLine line, Map<Integer, long[]> rows, Allowance allowance) {
        if (header != null && line.cells().equals(header.cells())) {
            throw Refusal.invalid("line %d repeats the header; give one table", line.number());
        }
        if (line.size() != width) {
            throw Refusal.invalid(
                    "line %d has %s, but the first row of counts has %d",
                    line.number(), Words.count(line.size(), "cell"), width);
        }
        int layer = labelled ? line.index(margin, "a layer") : rows.size();
        Allowance.checkLayers(layer + 1L, "the file");
        allowance.takeRows(1, columns.length, "the file");
        if (rows.put(layer, Arrays.stream(columns).mapToLong(line::count).toArray()) != null) {
            throw Refusal.invalid(
                    "line %d is a second row for layer %d; give one row for each layer", line.number(), layer);
        }
    }

    /** The column of each expert, by the header's numbers if it has them. */
    private int[] expertColumns(int start) {
        CsvLine names = header;
        if (names == null) {
            return IntStream.range(start, width).toArray();
        }
        int[] kept = IntStream.range(start, width)
                .filter(column -> !names.heading(column).matches(TOTAL))
                .toArray();
        int[] sorted = Arrays.stream(kept)
                .boxed()
                .sorted(Comparator.comparingInt(names::label))
                .mapToInt(Integer::intValue)
                .toArray();
        int first = Arrays.stream(kept)
                .map(names::label)
                .filter(label -> label >= 0)
                .min()
                .orElse(-1);
        if (first < 0) {
            throw Refusal.invalid(
                    "line %d names columns that are neither numbered experts nor layer_id, expert_id and count",
                    names.number());
        }
        for (int expert = 0; expert < sorted.length; expert++) {
            if (names.label(sorted[expert]) != Math.min(first, 1) + expert) {
                throw Refusal.invalid(
                        "%s is '%s', where the column of expert %d belongs; give one column for each expert",
                        names.place(sorted[expert]), Counts.brief(names.cell(sorted[expert])), expert);
            }
        }
        return sorted;
    }

    /** With no header, a list or a column of layer numbers would pass for loads. */
    private static void refuseHiddenLabels(long[][] rows) {
        if (rows.length < TELLING_ROWS) {
            return;
        }
        if (IntStream.range(0, rows.length).allMatch(row -> rows[row][0] == rows[0][0] + row)
                && rows[0][0] < TELLING_COLUMNS) {
            throw Refusal.invalid(
                    "the first column counts up from %d, like layer numbers; remove it, or add a header that names it layer",
                    rows[0][0]);
        }
        if (rows[0].length == 3
                && IntStream.range(1, TELLING_ROWS).allMatch(row -> follows(rows[row], rows[row - 1]))) {
            throw Refusal.invalid("the three columns look like layer_id,expert_id,count; add that line as a header");
        }
    }

    private static boolean follows(long[] entry, long[] before) {
        return entry[0] == before[0] ? entry[1] == before[1] + 1 : entry[0] == before[0] + 1 && entry[1] == 0;
    }
}
