package dev.ballast.platform;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.FormatMethod;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A request that Ballast will not carry out. Its message names the offending value and the cure, and reaches the user
 * as a problem reply's detail or as the command's error line.
 */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Why, with the HTTP status that says so. */
    public enum Kind {
        MALFORMED(400),
        UNAUTHENTICATED(401),
        FORBIDDEN(403),
        NOT_FOUND(404),
        CONFLICT(409),
        TOO_LARGE(413),
        UNSUPPORTED(415),
        INVALID(422),
        TOO_MANY(429),
        UNAVAILABLE(503);

        private final int status;

        Kind(int status) {
            this.status = status;
        }

        public int status() {
            return status;
        }
    }

    private final Kind kind;
    private final transient Map<String, Object> facts = new LinkedHashMap<>();

    @FormatMethod
    public Refusal(Kind kind, String format, @Nullable Object... values) {
        super(String.format(Locale.ROOT, format, values), null, false, false);
        this.kind = kind;
    }

    /** The input cannot be read. */
    @FormatMethod
    public static Refusal malformed(String format, @Nullable Object... values) {
        return new Refusal(Kind.MALFORMED, format, values);
    }

    /** The input can be read, but its values are wrong. */
    @FormatMethod
    public static Refusal invalid(String format, @Nullable Object... values) {
        return new Refusal(Kind.INVALID, format, values);
    }

    @FormatMethod
    public static Refusal notFound(String format, @Nullable Object... values) {
        return new Refusal(Kind.NOT_FOUND, format, values);
    }

    /** The input is at odds with the present state. */
    @FormatMethod
    public static Refusal conflict(String format, @Nullable Object... values) {
        return new Refusal(Kind.CONFLICT, format, values);
    }

    @FormatMethod
    public static Refusal tooLarge(String format, @Nullable Object... values) {
        return new Refusal(Kind.TOO_LARGE, format, values);
    }

    @FormatMethod
    public static Refusal tooMany(String format, @Nullable Object... values) {
        return new Refusal(Kind.TOO_MANY, format, values);
    }

    /** Nothing is wrong with the request, and a retry may succeed. */
    @FormatMethod
    public static Refusal unavailable(String format, @Nullable Object... values) {
        return new Refusal(Kind.UNAVAILABLE, format, values);
    }

    /** Adds a field to the problem reply, for what a program needs to read. */
    public Refusal with(String name, Object value) {
        facts.put(name, value);
        return this;
    }

    public Kind kind() {
        return kind;
    }

    public Map<String, Object> facts() {
        return Collections.unmodifiableMap(facts);
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
