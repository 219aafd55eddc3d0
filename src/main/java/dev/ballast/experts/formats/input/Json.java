package dev.ballast.experts.formats.input;

import dev.ballast.platform.Refusal;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.UnexpectedEndOfInputException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/** JSON files through Jackson's streaming API alone, as its mapper takes longer to load than a plan takes to make. */
public final class Json {
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(JsonReadFeature.ALLOW_TRAILING_COMMA, JsonReadFeature.ALLOW_JAVA_COMMENTS)
            // Python writes Infinity into some models' configurations.
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(32)
                    .maxStringLength(1 << 20)
                    .build())
            .build();

    private Json() {}

    /** One object, whose fields {@code fields} writes, and a line end. */
    public static byte[] object(Consumer<JsonGenerator> fields) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (JsonGenerator out = FACTORY.createGenerator(ObjectWriteContext.empty(), bytes)) {
            out.writeStartObject();
            fields.accept(out);
            out.writeEndObject();
            out.writeRaw('\n');
        }
        return bytes.toByteArray();
    }

    public static void writeMatrix(JsonGenerator out, int[][] rows) {
        out.writeStartArray();
        for (int[] row : rows) {
            out.writeArray(row, 0, row.length);
        }
        out.writeEndArray();
    }

    public static void writeNumbers(JsonGenerator out, String name, Collection<Integer> numbers) {
        out.writeArrayPropertyStart(name);
        numbers.forEach(out::writeNumber);
        out.writeEndArray();
    }

    /** Reads the one value that the text holds. {@code value} gets the parser on its first token. */
    public static <T> T read(byte[] text, Function<JsonParser, T> value) {
        return parse(text, in -> {
            in.nextToken();
            T result = value.apply(in);
            if (in.nextToken() != null) {
                throw Refusal.malformed(
                        "a second JSON value starts on line %d; put the values in one array",
                        in.currentTokenLocation().getLineNr());
            }
            return result;
        });
    }

    /** Reads values that follow one another, as in JSON Lines. {@code value} gets the parser on each first token. */
    public static void eachValue(byte[] text, Consumer<JsonParser> value) {
        parse(text, in -> {
            while (in.nextToken() != null) {
                value.accept(in);
            }
            return text;
        });
    }

    private static <T> T parse(byte[] text, Function<JsonParser, T> reading) {
        try (JsonParser in = FACTORY.createParser(ObjectReadContext.empty(), text)) {
            return reading.apply(in);
        } catch (UnexpectedEndOfInputException cut) {
            throw Refusal.malformed("the JSON is cut short; was the file still being written?");
        } catch (JacksonException broken) {
            TokenStreamLocation at = broken.getLocation();
            throw Refusal.malformed(
                    "the JSON is broken%s: %s",
                    at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr(),
                    broken.getOriginalMessage());
        }
    }

    /** Calls {@code field} with each name, the parser on its value. What it leaves unread is skipped. */
    public static void eachField(JsonParser in, String place, Consumer<String> field) {
        if (!in.isExpectedStartObjectToken()) {
            throw Refusal.invalid("%s must be an object", place);
        }
        for (String name = in.nextName(); name != null; name = in.nextName()) {
            in.nextToken();
            field.accept(name);
            in.skipChildren();
        }
    }

    /** Calls {@code element} with each index, the parser on its value. */
    public static void eachElement(JsonParser in, String place, IntConsumer element) {
        if (!in.isExpectedStartArrayToken()) {
            throw Refusal.invalid("%s must be an array", place);
        }
        for (int index = 0; in.nextToken() != JsonToken.END_ARRAY; index++) {
            element.accept(index);
            in.skipChildren();
        }
    }

    /** A whole number from 0 to {@code most}. */
    public static int number(JsonParser in, String place, int most) {
        double value = in.currentToken().isNumeric() ? in.getDoubleValue() : -1;
        if (value < 0 || value > most || value != Math.rint(value)) {
            throw Refusal.invalid("%s is %s; it must be a whole number from 0 to %d", place, found(in), most);
        }
        return (int) value;
    }

    public static List<Integer> layerNumbers(JsonParser in, String place) {
        List<Integer> numbers = new ArrayList<>();
        eachElement(in, place, index -> {
            Allowance.checkLayers(index + 1L, place);
            numbers.add(number(in, place + "[" + index + "]", Allowance.LAYERS - 1));
        });
        return numbers;
    }

    /** The parser's present value as a number, which a saved file may have in quotes. */
    public static OptionalDouble decimal(JsonParser in) {
        if (in.currentToken().isNumeric()) {
            return OptionalDouble.of(in.getDoubleValue());
        }
        boolean quoted = in.hasToken(JsonToken.VALUE_STRING) && in.getString().matches("-?\\d{1,15}(\\.\\d{1,20})?");
        return quoted ? OptionalDouble.of(Double.parseDouble(in.getString())) : OptionalDouble.empty();
    }

    /** The parser's present value, as a message can quote it. */
    public static String found(JsonParser in) {
        if (in.hasToken(JsonToken.START_ARRAY) || in.hasToken(JsonToken.START_OBJECT)) {
            return in.hasToken(JsonToken.START_ARRAY) ? "an array" : "an object";
        }
        String text = Counts.brief(String.valueOf(in.getString()));
        return in.hasToken(JsonToken.VALUE_STRING) ? "the text \"" + text + "\"" : text;
    }

    /**
     * The document with Python's Infinity and NaN under one of its fields replaced by empty objects, so that a strict
     * parser takes a foreign file there. Every other byte stays in its place, for that parser to judge.
     */
    public static byte[] withoutNonFinite(byte[] document, String field) {
        byte[] strict = document.clone();
        try (JsonParser in = FACTORY.createParser(ObjectReadContext.empty(), document)) {
            while (in.nextToken() != null) {
                long start = in.hasToken(JsonToken.VALUE_NUMBER_FLOAT) && in.isNaN()
                        ? in.currentTokenLocation().getByteOffset()
                        : -1;
                if (start >= 0
                        && in.streamReadContext().pathAsPointer().toString().startsWith("/" + field + "/")) {
                    Arrays.fill(strict, (int) start, (int) start + in.getStringLength(), (byte) ' ');
                    strict[(int) start] = '{';
                    strict[(int) start + 1] = '}';
                }
            }
            return strict;
        } catch (JacksonException broken) {
            return strict;
        }
    }
}
