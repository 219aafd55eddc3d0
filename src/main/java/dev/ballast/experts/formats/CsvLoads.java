package dev.ballast.experts.formats;

import de.siegmar.fastcsv.reader.CsvParseException;
import dev.ballast.platform.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.Objects;

/** Loads in CSV: finds where the table starts, and whether it is a matrix or a list of layer, expert and count. */
final class CsvLoads {
    private static final int MOST_TITLE_LINES = 40;

    private CsvLoads() {}

    static void add(byte[] text, TraceBuilder tally, Allowance allowance) {
        try {
            add(CsvLines.of(text), tally, allowance);
        } catch (CsvParseException broken) {
            Throwable cause = Objects.requireNonNullElse(broken.getCause(), broken);
            throw Refusal.malformed("the CSV cannot be read: %s", cause.getMessage());
        }
    }

    private static void add(Iterator<CsvLine> lines, TraceBuilder tally, Allowance allowance) {
        Deque<CsvLine> above = new ArrayDeque<>();
        while (lines.hasNext()) {
            CsvLine line = lines.next();
            CsvList list = CsvList.under(line);
            if (list != null) {
                list.add(lines, tally);
                return;
            }
            if (CsvMatrix.isColumnNumbers(line) || !isCounts(line)) {
                above.push(line);
                if (above.size() > MOST_TITLE_LINES) {
                    break;
                }
            } else {
                tally.append(CsvMatrix.read(above, line, lines, allowance));
                return;
            }
        }
        throw Refusal.invalid(
                "the file starts with '%s', so it is not JSON, and it has no rows of counts; CSV is a row for each layer,"
                        + " or the columns layer_id, expert_id and count",
                above.isEmpty() ? "" : Counts.brief(above.getLast().cell(0)));
    }

    /** Mostly numbers, so that a first row with one bad cell is refused and not skipped as a title. */
    private static boolean isCounts(CsvLine line) {
        long numbers = line.numbers();
        return numbers > 1 && 2 * numbers >= line.size() && !line.isComment();
    }
}
