package dev.ballast.cli;

import dev.ballast.platform.Words;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Columns of text for a terminal. A null cell shows as a dash. */
final class Table {
    private static final String GAP = "  ";
    private static final String NO_VALUE = "-";

    private final List<List<String>> rows = new ArrayList<>();

    Table(String... heads) {
        rows.add(List.of(heads));
    }

    void row(@Nullable Object... cells) {
        if (cells.length != rows.get(0).size()) {
            throw new IllegalArgumentException(cells.length + " cells do not fit under " + rows.get(0));
        }
        rows.add(Arrays.stream(cells).map(Table::show).toList());
    }

    /** A copy without the columns that hold only dashes. */
    Table withoutEmptyColumns() {
        List<Integer> kept = IntStream.range(0, rows.get(0).size())
                .filter(column ->
                        rows.stream().skip(1).anyMatch(row -> !row.get(column).equals(NO_VALUE)))
                .boxed()
                .toList();
        Table narrow = new Table(kept.stream().map(rows.get(0)::get).toArray(String[]::new));
        rows.stream()
                .skip(1)
                .forEach(row -> narrow.row(kept.stream().map(row::get).toArray()));
        return narrow;
    }

    void print(PrintWriter out) {
        int[] widths = new int[rows.get(0).size()];
        for (List<String> row : rows) {
            Arrays.setAll(
                    widths, column -> Math.max(widths[column], row.get(column).length()));
        }
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                String cell = row.get(column);
                line.append(cell)
                        .append(" ".repeat(widths[column] - cell.length()))
                        .append(GAP);
            }
            out.println(line.toString().stripTrailing());
        }
        out.flush();
    }

    /** Cells may hold other programs' text, which must not steer the terminal. */
    private static String show(@Nullable Object cell) {
        return cell == null ? NO_VALUE : Words.printable(cell.toString());
    }
}
