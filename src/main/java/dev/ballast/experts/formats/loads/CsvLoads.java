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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Loads in CSV: finds where the table starts, and whether it is a matrix or a list of layer, expert and count. */
final class CsvLoads {
    /** The lines ahead of the table, besides any number of comments. */
    private static final int MOST_TITLES = 2000;

    /** The rows of the table by which its separator is chosen. */
    private static final int FIRST_ROWS = 40;

    /** A comment is prose, in which a quote need not be closed. */
    private static final Pattern COMMENT = Pattern.compile("^#.*", Pattern.MULTILINE);

    private CsvLoads() {}

    static void add(String file, TraceBuilder tally, Allowance allowance) {
        String text = COMMENT.matcher(file)
                .replaceAll(comment -> Matcher.quoteReplacement(comment.group().replace("\"", "")));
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
        String start = null;
        for (int titles = 0; lines.hasNext() && titles < MOST_TITLES; ) {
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
            start = start == null ? line.cell(0) : start;
            if (!line.isComment()) {
                above.push(line);
                titles++;
            }
        }
        throw Refusal.invalid(
                "the file starts with '%s', so it is not JSON, and it has no rows of counts; CSV is a row for each layer,"
                        + " or the columns layer_id, expert_id and count",
                Counts.brief(Objects.requireNonNullElse(start, "")));
    }

    /** How many of the table's first rows the separator splits into numbers. */
    private static long linesOfNumbers(String text, char separator) {
        try {
            return split(text, separator)
                    .filter(line -> !line.isComment())
                    .limit(MOST_TITLES + FIRST_ROWS)
                    .dropWhile(line -> !line.isCounts())
                    .limit(FIRST_ROWS)
                    .filter(CsvLine::isCounts)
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
