package dev.ballast.platform.web;

import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.Collection;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.ClassUtils;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.exc.InvalidFormatException;
import tools.jackson.databind.exc.InvalidNullException;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.exc.UnrecognizedPropertyException;

/** Puts Jackson's complaints in the user's terms: the place, the value and what belongs there. */
public final class JsonFaults {
    /** Python writes these, and Jackson's advice is to enable a feature of its own. */
    private static final Pattern NOT_FINITE = Pattern.compile("Non-standard token '([^']+)'");

    private JsonFaults() {}

    public static Refusal explain(JacksonException fault) {
        String place = placeOf(fault);
        if (NestedExceptionUtils.getMostSpecificCause(fault) instanceof Refusal refusal) {
            // A reader that knows the place better starts its message with it.
            boolean placed = fault.getPath().isEmpty() || refusal.getMessage().startsWith(place);
            return placed ? refusal : new Refusal(refusal.kind(), "%s: %s", place, refusal.getMessage());
        }
        if (fault instanceof UnrecognizedPropertyException unknown) {
            String known = unknown.getKnownPropertyIds().stream()
                    .map(String::valueOf)
                    .sorted()
                    .collect(Collectors.joining(", "));
            return Refusal.malformed("%s is not a field here; the fields are: %s", place, known);
        }
        if (fault instanceof InvalidNullException) {
            return Refusal.malformed("%s must not be null", place);
        }
        if (fault instanceof InvalidFormatException wrong) {
            return Refusal.malformed(
                    "%s is '%.100s'; it must be %s", place, wrong.getValue(), describe(wrong.getTargetType()));
        }
        if (fault instanceof MismatchedInputException wrong && wrong.getTargetType() != null) {
            return Refusal.malformed("%s must be %s", place, describe(wrong.getTargetType()));
        }
        Matcher notFinite = NOT_FINITE.matcher(String.valueOf(fault.getOriginalMessage()));
        if (notFinite.lookingAt()) {
            // The parser reads a value along with its name, so the fault's path does not have that name yet.
            String field = fault.processor() instanceof JsonParser parser
                    ? parser.streamReadContext().currentName()
                    : null;
            return Refusal.malformed(
                    "%s holds %s, which JSON does not allow; send a finite number%s",
                    place,
                    notFinite.group(1),
                    field != null && field.startsWith("loss")
                            ? ", or a \"failure\" in place of a loss that diverged"
                            : "");
        }
        TokenStreamLocation at = fault.getLocation();
        String position = at == null ? "" : " at line %d, column %d".formatted(at.getLineNr(), at.getColumnNr());
        return Refusal.malformed("%s cannot be read%s: %s", place, position, fault.getOriginalMessage());
    }

    private static String placeOf(JacksonException fault) {
        String path = fault.getPath().stream()
                .map(step ->
                        step.getPropertyName() == null ? "[" + step.getIndex() + "]" : "." + step.getPropertyName())
                .collect(Collectors.joining());
        return path.startsWith(".") ? path.substring(1) : "the body" + path;
    }

    static String describe(@Nullable Class<?> declared) {
        Class<?> type = ClassUtils.resolvePrimitiveIfNecessary(declared == null ? Object.class : declared);
        if (type.isEnum()) {
            return "one of " + Arrays.toString(type.getEnumConstants());
        }
        if (type == Integer.class || type == Long.class) {
            return "a whole number";
        }
        if (Number.class.isAssignableFrom(type)) {
            return "a number";
        }
        if (type == Boolean.class) {
            return "true or false";
        }
        if (type.isArray() || Collection.class.isAssignableFrom(type)) {
            return "an array";
        }
        return type == String.class ? "a string" : "one JSON object";
    }
}
