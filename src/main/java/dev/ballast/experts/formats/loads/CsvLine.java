package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.input.Counts;
import dev.ballast.platform.Refusal;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** One row of a CSV file, trimmed, with numbers as people and spreadsheets write them. */
record CsvLine(long number, List<String> cells, char separator) {
    private static final Pattern DIGITS = Pattern.compile("\\d{1,18}");
    private static final Pattern NUMBER_LIKE = Pattern.compile("[-+]?[.,]?\\d[-+\\d.,'_eE\\h]*");
    private static final Pattern DECIMAL = Pattern.compile("\\+?\\d{1,30}([.,]\\d{0,30})?([eE][-+]?\\d{1,2})?");
    private static final Pattern THOUSANDS =
            Pattern.compile("([1-9]\\d{0,2}([.,'_\\h])\\d{3}(?:\\2\\d{3}){0,5})(?:(?!\\2)[.,]0+)?");
    private static final Pattern LABEL = Pattern.compile("(?!-)[\\p{L}_#. -]{0,40}(\\d{1,9})(?:[.,]0+(?:[eE]\\+00)?)?");
    /** As NumPy saves any number, up to nine digits. */
    private static final Pattern SCIENTIFIC = Pattern.compile("\\d[.,]\\d{1,30}[eE]\\+0[0-8]");

    static CsvLine of(long number, List<String> fields, char separator) {
        List<String> cells = new ArrayList<>(fields.size());
        for (String field : fields) {
            String cell = field.replace('\u00a0', ' ').strip();
            // Quotes that follow a space are not CSV's own.
            boolean quoted = cell.length() > 1 && cell.startsWith("\"") && cell.endsWith("\"");
            if (separator != ' ' || !cell.isEmpty()) {
                cells.add(quoted ? cell.substring(1, cell.length() - 1) : cell);
            }
        }
        while (!cells.isEmpty() && cells.get(cells.size() - 1).isEmpty()) {
            cells.remove(cells.size() - 1);
        }
        return new CsvLine(number, cells, separator);
    }

    int size() {
        return cells.size();
    }

    String cell(int column) {
        return column < cells.size() ? cells.get(column) : "";
    }

    boolean isNumber(int column) {
        return NUMBER_LIKE.matcher(cell(column)).matches();
    }

    long numbers() {
        return IntStream.range(0, size()).filter(this::isNumber).count();
    }

    /** Mostly numbers, so that a first row with one bad cell is refused and not skipped as a title. */
    boolean isCounts() {
        return numbers() > 1 && 2 * numbers() >= size() && !isComment();
    }

    /** A spreadsheet's errors, such as #DIV/0!, start like a comment. */
    boolean isComment() {
        return cell(0).startsWith("#") && !cell(0).matches("#([A-Z/0]+[!?]|N/A|##+)");
    }

    /** An empty row, a comment, a line of totals, or a lone note under the table. */
    boolean isRemark() {
        if (cell(0).isEmpty() || Character.isDigit(cell(0).charAt(0))) {
            return cells.isEmpty();
        }
        return isComment()
                || heading(0).matches("(grand)?totals?|sum")
                || (size() == 1 && label(0) < 0 && !isNumber(0));
    }

    /** A heading with no case, spaces or punctuation, so that "Layer ID" is layer_id. */
    String heading(int column) {
        return cell(column).toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\d]", "");
    }

    /** The letters of a heading: "layer" for "Layer 3". */
    String word(int column) {
        return isNumber(column) ? "" : heading(column).replaceAll("\\d", "");
    }

    /** The 3 of "3", "3.0", "3.0e+00", "layer_3" or "Expert 3", or -1. */
    int label(int column) {
        Matcher label = LABEL.matcher(cell(column));
        if (label.matches()) {
            return Integer.parseInt(label.group(1));
        }
        return SCIENTIFIC.matcher(cell(column)).matches() ? (int) wholeNumber(cell(column)) : -1;
    }

    /** The number of a layer, an expert or a step. */
    int index(int column, String what) {
        long index = isNumber(column) ? count(column) : label(column);
        if (index < 0 || index >= Integer.MAX_VALUE) {
            throw Refusal.invalid("%s; it must be the number of %s", quote(column), what);
        }
        return (int) index;
    }

    long count(int column) {
        String cell = cell(column);
        if (DIGITS.matcher(cell).matches()) {
            return Long.parseLong(cell);
        }
        Matcher grouped = THOUSANDS.matcher(cell);
        String plain = grouped.matches() ? withoutThousands(grouped, column) : cell;
        long count = DECIMAL.matcher(plain).matches() ? wholeNumber(plain) : -1;
        if (count < 0) {
            throw Refusal.invalid("%s; a count is a whole number from 0 to %d", quote(column), Long.MAX_VALUE);
        }
        return count;
    }

    /** The value of a decimal with no minus sign, or -1 if it has a fraction or is too large. */
    private static long wholeNumber(String decimal) {
        BigDecimal value = new BigDecimal(decimal.replace(',', '.')).stripTrailingZeros();
        return value.scale() <= 0 && value.toBigInteger().bitLength() < Long.SIZE ? value.longValue() : -1;
    }

    private String withoutThousands(Matcher grouped, int column) {
        String mark = grouped.group(2);
        String digits = grouped.group(1).replace(mark, "");
        boolean couldBeDecimal = mark.equals(".") || (mark.equals(",") && separator != ',');
        if (couldBeDecimal && cell(column).length() == digits.length() + 1) {
            throw Refusal.invalid(
                    "%s, where '%s' may mark decimals or thousands; write whole numbers with no separator",
                    quote(column), mark);
        }
        return digits;
    }

    /** "line 2, column 3 is 'x'". */
    String quote(int column) {
        String cell = cell(column).isEmpty() ? "empty" : "'" + Counts.brief(cell(column)) + "'";
        return "line " + number + ", column " + (column + 1) + " is " + cell;
    }
}
