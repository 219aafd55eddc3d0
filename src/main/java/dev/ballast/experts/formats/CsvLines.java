package dev.ballast.experts.formats;

import de.siegmar.fastcsv.reader.CommentStrategy;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import de.siegmar.fastcsv.reader.CsvRecordHandler;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/** Splits text into the rows that are not blank, at whichever separator makes the most numbers of it. */
final class CsvLines {
    private static final List<Character> SEPARATORS = List.of('\t', ';', '|', ',', ' ');
    private static final int SAMPLED_LINES = 40;

    private CsvLines() {}

    static Iterator<CsvLine> of(byte[] text) {
        char best = ',';
        long bestFit = 0;
        for (char separator : SEPARATORS) {
            long fit = linesOfNumbers(text, separator);
            if (fit > bestFit) {
                best = separator;
                bestFit = fit;
            }
        }
        return split(text, best).iterator();
    }

    /** How many of the first lines the separator splits into numbers. */
    private static long linesOfNumbers(byte[] text, char separator) {
        try {
            return split(text, separator)
                    .limit(SAMPLED_LINES)
                    .filter(line -> line.numbers() > 1)
                    .count();
        } catch (CsvParseException unfit) {
            return 0;
        }
    }

    private static Stream<CsvLine> split(byte[] text, char separator) {
        return CsvReader.builder()
                .fieldSeparator(separator)
                .commentStrategy(CommentStrategy.NONE)
                .allowExtraFields(true)
                .allowMissingFields(true)
                .allowExtraCharsAfterClosingQuote(true)
                .build(
                        CsvRecordHandler.builder().maxFields(Allowance.COLUMNS).build(),
                        new InputStreamReader(new ByteArrayInputStream(text), StandardCharsets.UTF_8))
                .stream()
                .map(record -> trimmed(record, separator))
                .filter(line -> line.size() > 0);
    }

    private static CsvLine trimmed(CsvRecord record, char separator) {
        List<String> cells = new ArrayList<>(record.getFieldCount());
        for (String field : record.getFields()) {
            String cell = unquoted(field.replace('\u00a0', ' ').strip());
            if (separator != ' ' || !cell.isEmpty()) {
                cells.add(cell);
            }
        }
        while (!cells.isEmpty() && cells.get(cells.size() - 1).isEmpty()) {
            cells.remove(cells.size() - 1);
        }
        return new CsvLine(record.getStartingLineNumber(), cells, separator);
    }

    /** Quotes that follow a space are not CSV's own. */
    private static String unquoted(String cell) {
        boolean quoted = cell.length() > 1 && cell.startsWith("\"") && cell.endsWith("\"");
        return quoted ? cell.substring(1, cell.length() - 1) : cell;
    }
}
