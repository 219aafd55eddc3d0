package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** CSV with a row for each layer and a column for each expert. A header and a column of layers are optional. */
final class CsvMatrix {
    private static final String LAYER = "(model|moe|mlp|l|layers?|blocks?|blk)+";
    private static final String EXPERT = "(logical)?(e|exp|experts?)(id|idx|index)?";
    private static final String NEITHER = "(steps?|iter(ation)?|time|window|ranks?|[gn]pu|device|slots?)(id)?";
    private static final String SUMMARY = ".*(total|sum|mean|avg|average|max|min|std).*";
    private static final int NONE = -1;

    /** From this many columns, no loads count up by chance. */
    private static final int TELLING_COLUMNS = 8;

    private final TraceBuilder tally;
    private final CsvLine first;

    /** The header, or else the first row, whose shape the other rows must have. */
    private final CsvLine top;

    private final boolean headed;
    private final int margin;
    private final int layerColumn;
    private final int[] expertColumns;
    private final Map<Integer, long[]> rows = new LinkedHashMap<>();
    private final List<Long> skipped = new ArrayList<>();

    /** {@code above} holds the lines ahead of the first counts, nearest first. */
    CsvMatrix(Collection<CsvLine> above, CsvLine first, TraceBuilder tally) {
        this.tally = tally;
        this.first = first;
        List<CsvLine> lines = above.stream().filter(line -> !line.isComment()).toList();
        top = lines.stream()
                .filter(line ->
                        line.size() >= first.size() - 1 && numbered(line).count() > 1)
                .findFirst()
                .orElse(first);
        headed = top.number() < first.number();
        margin = (int) IntStream.range(0, first.size())
                .takeWhile(column ->
                        first.cell(column).isEmpty() && top.cell(column).isEmpty())
                .count();
        for (CsvLine line : lines) {
            if (!headed && line.size() == first.size()) {
                throw Refusal.invalid(
                        "line %d names columns that are neither numbered experts nor layer_id, expert_id and count",
                        line.number());
            }
        }
        lines.stream()
                .takeWhile(line -> headed ? line.number() > top.number() : line.numbers() > 0 || line.size() == 0)
                .filter(line -> headed || line.size() > 0 || lines.stream().allMatch(each -> each.size() == 0))
                .forEach(line -> skipped.add(0, line.number()));
        if (headed) {
            layerColumn = IntStream.range(margin, top.size())
                    .filter(column -> top.label(column) < 0 && top.word(column).contains("layer"))
                    .findFirst()
                    .orElse(top.label(margin) < 0 && first.label(margin) >= 0 ? margin : NONE);
            expertColumns = columnsByNumber();
            checkHeadings();
        } else {
            layerColumn = first.label(margin) >= 0 && first.word(margin).matches(LAYER) ? margin : NONE;
            expertColumns = IntStream.range(layerColumn == NONE ? margin : margin + 1, first.size())
                    .toArray();
        }
    }

    /** Whether the line is a header of bare expert numbers, as pandas writes. */
    static boolean isBareHeader(CsvLine line) {
        int start = firstNumber(line);
        boolean corner = start > 0 && line.label(start - 1) < 0;
        return countsUp(line) && (corner || line.size() - start >= TELLING_COLUMNS / (line.label(start) == 0 ? 2 : 1));
    }

    private static boolean countsUp(CsvLine line) {
        int start = firstNumber(line);
        int from = line.label(start);
        return (from == 0 || from == 1)
                && IntStream.range(start, line.size())
                        .allMatch(column -> line.label(column) == from + column - start
                                || line.word(column).matches(SUMMARY));
    }

    private static int firstNumber(CsvLine line) {
        return (int) IntStream.range(0, line.size())
                .takeWhile(column -> !line.isNumber(column))
                .count();
    }

    private static IntStream numbered(CsvLine header) {
        return IntStream.range(0, header.size()).filter(column -> header.label(column) >= 0);
    }

    private int[] columnsByNumber() {
        int[] columns = numbered(top)
                .boxed()
                .sorted(Comparator.comparingInt(top::label))
                .mapToInt(Integer::intValue)
                .toArray();
        String word = top.word(columns[0]);
        if (word.matches(LAYER + "|" + NEITHER)) {
            throw wrongAxis(top, columns[0]);
        }
        int from = Math.min(top.label(columns[0]), 1);
        for (int expert = 0; expert < columns.length; expert++) {
            if (top.label(columns[expert]) != from + expert
                    || !top.word(columns[expert]).equals(word)) {
                throw Refusal.invalid(
                        "%s, where the column of expert %d belongs; give one column for each expert, all named alike",
                        top.quote(columns[expert]), from + expert);
            }
        }
        return columns;
    }

    /** Each column of numbers is an expert's, the layers', or one that is safe to leave out. */
    private void checkHeadings() {
        // Ahead of a layer column, pandas and R write their row numbers.
        int start = layerColumn > margin && top.label(margin) < 0 ? margin + 1 : margin;
        for (int column = start; column < first.size(); column++) {
            String word = top.word(column);
            if (column == layerColumn) {
                String says = first.word(column).isEmpty() ? word : first.word(column);
                if (says.matches(EXPERT + "(layers?)?|" + NEITHER)) {
                    throw wrongAxis(first.word(column).isEmpty() ? top : first, column);
                }
            } else if (column < top.size() && top.label(column) < 0 && first.isNumber(column)) {
                if (word.matches("|na|nan|null|none|unnamed")) {
                    throw Refusal.invalid("%s; head each column of numbers with its expert", top.quote(column));
                }
                if (!word.matches(SUMMARY)) {
                    tally.note("The column '%s' was left out, as it names no expert."
                            .formatted(Counts.brief(top.cell(column))));
                }
            }
        }
    }

    private static Refusal wrongAxis(CsvLine line, int column) {
        return Refusal.invalid(
                "%s, but rows must be layers and columns experts; transpose the table, or list layer_id, expert_id"
                        + " and count",
                line.quote(column));
    }

    void read(Iterator<CsvLine> rest, Allowance allowance) {
        long lastRow = add(first, allowance);
        while (rest.hasNext()) {
            CsvLine line = rest.next();
            if (!line.isRemark()) {
                lastRow = add(line, allowance);
            } else if (!line.isComment() && skipped.size() < Allowance.LAYERS) {
                skipped.add(line.number());
            }
        }
        long end = lastRow;
        skipped.removeIf(line -> line > end);
        List<Integer> numbers = rows.keySet().stream().sorted().toList();
        long[][] counts = numbers.stream().map(rows::get).toArray(long[][]::new);
        if (layerColumn == NONE) {
            checkUnnumbered(counts);
        }
        tally.append(new LoadTrace(
                List.<long[][]>of(counts), layerColumn != NONE && areLayerNumbers(numbers) ? numbers : List.of()));
    }

    private long add(CsvLine line, Allowance allowance) {
        if (headed && line.cells().equals(top.cells())) {
            throw Refusal.invalid("line %d repeats the header; give one table", line.number());
        }
        if (headed ? line.size() > top.size() : line.size() != top.size()) {
            throw Refusal.invalid(
                    "line %d has %s, but line %d has %d",
                    line.number(), Words.count(line.size(), "cell"), top.number(), top.size());
        }
        // A column that starts empty is a margin only if it stays so.
        IntStream.range(0, margin)
                .filter(column -> !line.cell(column).isEmpty())
                .forEach(first::count);
        int layer = layerColumn == NONE ? rows.size() : line.index(layerColumn, "a layer");
        Allowance.checkLayers(layer + 1L, "with line " + line.number() + " the file");
        allowance.takeRows(1, expertColumns.length, "the file");
        if (rows.put(layer, Arrays.stream(expertColumns).mapToLong(line::count).toArray()) != null) {
            throw Refusal.invalid(
                    "line %d is a second row for layer %d; give one row for each layer", line.number(), layer);
        }
        return line.number();
    }

    /** A first column that is not named for layers may also be expert 0's, or R's row names. */
    private boolean areLayerNumbers(List<Integer> numbers) {
        if ((top.word(layerColumn) + first.word(layerColumn)).matches(".*layer.*|" + LAYER)) {
            return true;
        }
        int from = numbers.get(0);
        boolean gapless = numbers.get(numbers.size() - 1) == from + numbers.size() - 1;
        boolean expertsFromOne = top.label(expertColumns[0]) == 1;
        if (expertsFromOne && !(gapless && from < TELLING_COLUMNS)) {
            throw Refusal.invalid("%s; head that column with layer, or with its expert", top.quote(layerColumn));
        }
        if (expertsFromOne && from == 1) {
            tally.note("Rows and experts are both numbered from 1, so the first row was taken for the first layer.");
            return false;
        }
        if (expertsFromOne || from > 0 || !gapless) {
            tally.note("The first column is not named layer, but was taken for the layers' numbers.");
        }
        return true;
    }

    /** With no layer numbers a skipped row shifts the rest, and with no header anything passes for loads. */
    private void checkUnnumbered(long[][] counts) {
        if (!skipped.isEmpty()) {
            tally.note("The table has no counts on " + Words.naming("line", skipped)
                    + ", so no layer was counted there; write a layer's zeros, or add a layer column.");
        }
        if (countsUp(top) && top.isNumber(margin) && (top.size() < TELLING_COLUMNS || top.label(margin) == 1)) {
            tally.note(
                    "Line %d counts up, and was taken for %s.".formatted(top.number(), headed ? "a header" : "loads"));
        }
        if (!headed) {
            UnnamedColumns.check(counts, tally);
        }
    }
}
