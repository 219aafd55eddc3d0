package dev.ballast.experts.formats.input;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.exc.StreamReadException;

/** Streams arrays of token counts out of JSON, with no boxing and no tree. */
public final class Counts {
    /** Below this, a double holds every whole number. */
    private static final double EXACT_DOUBLES = 0x1p53;

    private static final int LONGEST_QUOTE = 40;
    private static final Pattern QUOTED = Pattern.compile("-?\\d{1,18}(\\.0)?");
    private static final Pattern NON_FINITE = Pattern.compile("Non-standard token '([^']+)'");

    private final JsonParser in;
    private final String name;
    private final Kind kind;
    private final Allowance allowance;
    private final boolean savedFile;
    private long[] buffer = new long[256];
    private int step = -1;
    private int row = -1;
    private int column;

    /** What an array's numbers are. The caller checks the range of those that may be negative. */
    public enum Kind {
        COUNT,
        SIGNED_COUNT,
        EXPERT_ID;

        public Refusal refuse(String place, String value) {
            return this == EXPERT_ID
                    ? Refusal.invalid("%s is %s; an expert's id is a whole number, from 0", place, value)
                    : Refusal.invalid("%s is %s; a count is a whole number from 0 to %d", place, value, Long.MAX_VALUE);
        }
    }

    private Counts(JsonParser in, String name, Kind kind, boolean savedFile, Allowance allowance) {
        this.savedFile = savedFile;
        this.in = in;
        this.name = name;
        this.kind = kind;
        this.allowance = allowance;
    }

    /**
     * Reads a [row][column] matrix, or a single row as a matrix of one. The parser stands on the opening bracket and is
     * left on the closing one. A refusal starts with {@code place}.
     */
    public static long[][] read(JsonParser in, String place) {
        return read(in, place, false);
    }

    /** As {@link #read(JsonParser, String)}; {@code signed} lets negative values through. */
    public static long[][] read(JsonParser in, String place, boolean signed) {
        return new Counts(in, place, signed ? Kind.SIGNED_COUNT : Kind.COUNT, false, new Allowance())
                .array()
                .get(0);
    }

    /** As {@link #read(JsonParser, String)}, for a file: it may have a leading axis of steps, and quoted numbers. */
    public static List<long[][]> readSteps(JsonParser in, String place, Kind kind, Allowance allowance) {
        return new Counts(in, place, kind, true, allowance).array();
    }

    /** The values as experts in slots, where -1 is an empty slot. */
    public static int[][] expertNumbers(long[][] values, String place) {
        int[][] rows = new int[values.length][];
        for (int row = 0; row < rows.length; row++) {
            rows[row] = new int[values[row].length];
            for (int slot = 0; slot < rows[row].length; slot++) {
                long expert = values[row][slot];
                if (expert < -1 || expert >= Allowance.COLUMNS) {
                    throw Refusal.invalid("%s[%d][%d] is %d, which is no expert's number", place, row, slot, expert);
                }
                rows[row][slot] = (int) expert;
            }
        }
        return rows;
    }

    /** Text from an input, cut to what a message can quote. */
    public static String brief(String text) {
        String start = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
        return start.replaceAll("\\p{Cntrl}", "?");
    }

    private List<long[][]> array() {
        try {
            expectArray();
            if (in.nextToken() != JsonToken.START_ARRAY) {
                return List.<long[][]>of(new long[][] {row()});
            }
            row = 0;
            if (in.nextToken() != JsonToken.START_ARRAY || !savedFile) {
                return List.<long[][]>of(matrix());
            }
            return steps();
        } catch (StreamReadException broken) {
            Matcher token = NON_FINITE.matcher(broken.getOriginalMessage());
            if (token.find()) {
                throw kind.refuse(cell(), token.group(1));
            }
            throw broken;
        }
    }

    /** The parser stands on the opening bracket of the first row of the first step. */
    private List<long[][]> steps() {
        List<long[][]> steps = new ArrayList<>();
        for (step = 0; ; step++) {
            in.nextToken();
            steps.add(matrix());
            if (in.nextToken() == JsonToken.END_ARRAY) {
                return steps;
            }
            if (!in.isExpectedStartArrayToken() || in.nextToken() != JsonToken.START_ARRAY) {
                throw Refusal.invalid("%s[%d] is not a [layer][expert] matrix, as the first step is", name, step + 1);
            }
        }
    }

    /** The parser stands on the first value of the first row. */
    private long[][] matrix() {
        List<long[]> rows = new ArrayList<>();
        row = 0;
        rows.add(row());
        int width = rows.get(0).length;
        while (in.nextToken() != JsonToken.END_ARRAY) {
            Allowance.checkLayers(++row + 1L, name);
            expectArray();
            column = 0;
            in.nextToken();
            long[] next = row();
            if (next.length != width) {
                throw Refusal.invalid(
                        "%s has %s, but the first row has %d", place(), Words.count(next.length, "value"), width);
            }
            rows.add(next);
        }
        column = 0;
        return rows.toArray(long[][]::new);
    }

    /** The parser stands on the row's first value. */
    private long[] row() {
        column = 0;
        for (JsonToken token = in.currentToken(); token != JsonToken.END_ARRAY; token = in.nextToken()) {
            if (column == buffer.length) {
                Allowance.checkColumns(column + 1L, name);
                buffer = Arrays.copyOf(buffer, 2 * column);
            }
            long value = token == JsonToken.VALUE_NUMBER_INT && in.getNumberType() != JsonParser.NumberType.BIG_INTEGER
                    ? in.getLongValue()
                    : otherwiseWritten();
            if (value < 0 && kind == Kind.COUNT) {
                throw kind.refuse(cell(), Json.found(in));
            }
            buffer[column++] = value;
        }
        if (column == 0) {
            throw Refusal.invalid("%s is empty; give a count for each expert", place());
        }
        allowance.takeRows(1, column, name);
        return Arrays.copyOf(buffer, column);
    }

    private long otherwiseWritten() {
        if (savedFile
                && in.hasToken(JsonToken.VALUE_STRING)
                && QUOTED.matcher(in.getString()).matches()) {
            return new BigDecimal(in.getString()).longValue();
        }
        double value = in.hasToken(JsonToken.VALUE_NUMBER_FLOAT) ? in.getDoubleValue() : Double.NaN;
        if (value != Math.rint(value) || Math.abs(value) >= 0x1p63) {
            throw kind.refuse(cell(), Json.found(in));
        }
        return Math.abs(value) < EXACT_DOUBLES ? (long) value : new BigDecimal(in.getString()).longValue();
    }

    private void expectArray() {
        if (!in.isExpectedStartArrayToken()) {
            throw Refusal.invalid("%s is %s; it must be an array of numbers", place(), Json.found(in));
        }
    }

    private String place() {
        return name + (step < 0 ? "" : "[" + step + "]") + (row < 0 ? "" : "[" + row + "]");
    }

    private String cell() {
        return place() + "[" + column + "]";
    }
}
