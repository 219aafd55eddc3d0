package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.Collection;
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

    private static final int NONE = -1;

    private final CsvLine model;
    private final boolean headed;
    private final int margin;
    private final int layerColumn;
    private final int[] expertColumns;

    private CsvMatrix(@Nullable CsvLine header, CsvLine first) {
        headed = header != null;
        model = header == null ? first : header;
        margin = (int) IntStream.range(0, first.size())
                .takeWhile(column ->
                        first.cell(column).isEmpty() && model.cell(column).isEmpty())
                .count();
        if (headed) {
            layerColumn = IntStream.range(margin, model.size())
                    .filter(column -> model.heading(column).contains("layer"))
                    .findFirst()
                    .orElse(model.label(margin) < 0 && first.label(margin) >= 0 ? margin : NONE);
            expertColumns = columnsByNumber(model);
        } else {
            layerColumn = !first.isNumber(margin) && first.heading(margin).matches("(moe|l|layers?|block)+\\d+")
                    ? margin
                    : NONE;
            expertColumns = IntStream.range(layerColumn == NONE ? margin : margin + 1, first.size())
                    .toArray();
        }
    }

    /** {@code above} holds the lines ahead of the first counts, nearest first. */
    static LoadTrace read(Collection<CsvLine> above, CsvLine first, Iterator<CsvLine> rest, Allowance allowance) {
        CsvMatrix matrix = new CsvMatrix(header(above, first), first);
        SortedMap<Integer, long[]> rows = new TreeMap<>();
        matrix.add(first, rows, allowance);
        while (rest.hasNext()) {
            CsvLine line = rest.next();
            if (!line.isRemark()) {
                matrix.add(line, rows, allowance);
            }
        }
        long[][] counts = rows.values().toArray(long[][]::new);
        if (matrix.layerColumn == NONE) {
            refuseHiddenLabels(counts);
        }
        return new LoadTrace(
                List.<long[][]>of(counts), matrix.layerColumn != NONE ? List.copyOf(rows.keySet()) : List.of());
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

    private static @Nullable CsvLine header(Collection<CsvLine> above, CsvLine first) {
        for (CsvLine line : above) {
            if (line.size() >= first.size() - 1 && numberedColumns(line).count() > 1 && !line.isComment()) {
                return line;
            }
        }
        for (CsvLine line : above) {
            if (line.size() == first.size() && !line.isComment()) {
                throw Refusal.invalid(
                        "line %d names columns that are neither numbered experts nor layer_id, expert_id and count",
                        line.number());
            }
        }
        return null;
    }

    private static IntStream numberedColumns(CsvLine header) {
        return IntStream.range(0, header.size()).filter(column -> header.label(column) >= 0);
    }

    /** The column of each expert. Columns with no number in their heading, such as totals, are left out. */
    private static int[] columnsByNumber(CsvLine header) {
        int[] columns = numberedColumns(header)
                .boxed()
                .sorted(Comparator.comparingInt(header::label))
                .mapToInt(Integer::intValue)
                .toArray();
        int first = Math.min(header.label(columns[0]), 1);
        for (int expert = 0; expert < columns.length; expert++) {
            if (header.label(columns[expert]) != first + expert) {
                throw Refusal.invalid(
                        "%s is '%s', where the column of expert %d belongs; give one column for each expert",
                        header.place(columns[expert]), Counts.brief(header.cell(columns[expert])), first + expert);
            }
        }
        return columns;
    }

    private void add(CsvLine line, Map<Integer, long[]> rows, Allowance allowance) {
        if (headed && line.cells().equals(model.cells())) {
            throw Refusal.invalid("line %d repeats the header; give one table", line.number());
        }
        if (headed ? line.size() > model.size() : line.size() != model.size()) {
            throw Refusal.invalid(
                    "line %d has %s, but line %d has %d",
                    line.number(), Words.count(line.size(), "cell"), model.number(), model.size());
        }
        for (int column = 0; column < margin; column++) {
            if (!line.cell(column).isEmpty()) {
                throw Counts.notACount(model.place(column), "empty");
            }
        }
        int layer = layerColumn == NONE ? rows.size() : line.index(layerColumn, "a layer");
        Allowance.checkLayers(layer + 1L, "with line " + line.number() + " the file");
        allowance.takeRows(1, expertColumns.length, "the file");
        if (rows.put(layer, Arrays.stream(expertColumns).mapToLong(line::count).toArray()) != null) {
            throw Refusal.invalid(
                    "line %d is a second row for layer %d; give one row for each layer", line.number(), layer);
        }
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
