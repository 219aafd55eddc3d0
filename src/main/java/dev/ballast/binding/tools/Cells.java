package dev.ballast.binding.tools;

import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Rows whose cells are set apart by a character, and are never quoted. */
final class Cells {
    private Cells() {}

    static List<String> split(String line, String separator) {
        return Stream.of(line.split(separator, -1)).map(String::strip).toList();
    }

    /** A process's name may hold the separator, so the cells that are too many belong to its column. */
    static List<String> joinSurplus(List<String> cells, int columns, int nameColumn, String separator) {
        if (cells.size() <= columns || nameColumn < 0) {
            return cells;
        }
        int end = nameColumn + 1 + cells.size() - columns;
        List<String> joined = new ArrayList<>(cells.subList(0, nameColumn));
        joined.add(String.join(separator, cells.subList(nameColumn, end)));
        joined.addAll(cells.subList(end, cells.size()));
        return joined;
    }

    static Map<String, String> byName(List<String> columns, List<String> cells) {
        if (cells.size() != columns.size()) {
            throw Refusal.malformed("the row has %d cells under %d columns", cells.size(), columns.size());
        }
        Map<String, String> row = new HashMap<>();
        for (int index = 0; index < cells.size(); index++) {
            row.put(columns.get(index), cells.get(index));
        }
        return row;
    }
}
