package dev.ballast.experts.formats.loads;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecordHandler;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.platform.Refusal;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.Objects;
import java.util.stream.Stream;

/** Loads in CSV: finds where the table starts, and whether it is a matrix or a list of layer, expert and count. */
final class CsvLoads {
    private static final int FIRST_LINES = 40;

    private CsvLoads() {}

    static void add(String text, TraceBuilder tally, Allowance allowance) {
        char separator = Stream.of('\t', ';', '|', ',', ' ')
                .max(Comparator.comparingLong(each -> linesOfNumbers(text, each)))
                .filter(best -> linesOfNumbers(text, best) > 0)
                .orElse(',');
        try {
            add(split(text, separator).iterator(), tally, allowance);
        } catch (CsvParseException broken) {
            Throwable cause = Objects.requireNonNullElse(broken.getCause(), broken);
            throw Refusal.malformed("the CSV cannot be read: %s", cause.getMessage());
        }
    }

    private static void add(Iterator<CsvLine> lines, TraceBuilder tally, Allowance allowance) {
        Deque<CsvLine> above = new ArrayDeque<>();
        while (lines.hasNext() && above.size() <= FIRST_LINES) {
            CsvLine line = lines.next();
            CsvList list = CsvList.under(line);
            if (list != null) {
                list.add(lines, tally);
                return;
            }
            if (line.isCounts() && !(lines.hasNext() && CsvMatrix.isBareHeader(line))) {
                new CsvMatrix(above, line, tally).read(lines, allowance);
                return;
            }
            above.push(line);
        }
        throw Refusal.invalid(
                "the file starts with '%s', so it is not JSON, and it has no rows of counts; CSV is a row for each layer,"
                        + " or the columns layer_id, expert_id and count",
                above.isEmpty() ? "" : Counts.brief(above.getLast().cell(0)));
    }

    /** How many of the first lines the separator splits into numbers. */
    private static long linesOfNumbers(String text, char separator) {
        try {
            return split(text, separator)
                    .limit(FIRST_LINES)
                    .filter(line -> line.numbers() > 1)
                    .count();
        } catch (CsvParseException unfit) {
            return 0;
        }
    }

    private static Stream<CsvLine> split(String text, char separator) {
        return CsvReader.builder()
                .fieldSeparator(separator)
                .allowExtraFields(true)
                .allowMissingFields(true)
                .allowExtraCharsAfterClosingQuote(true)
                .build(CsvRecordHandler.builder().maxFields(Allowance.COLUMNS).build(), text)
                .stream()
                .map(record -> CsvLine.of(record.getStartingLineNumber(), record.getFields(), separator));
    }
}
