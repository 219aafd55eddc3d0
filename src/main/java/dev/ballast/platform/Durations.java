package dev.ballast.platform;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as users write them: {@code 250ms}, {@code 30s}, {@code 5m}, {@code 2h}, {@code 7d}. */
public final class Durations {
    /** What {@link #parse} accepts. A bare number is seconds. */
    public static final String SYNTAX = "^(\\d{1,9}(?:\\.\\d{1,9})?)(ms|s|m|h|d)?$";

    private static final Pattern PATTERN = Pattern.compile(SYNTAX);
    private static final List<Unit> UNITS = List.of(
            new Unit("d", 86_400_000),
            new Unit("h", 3_600_000),
            new Unit("m", 60_000),
            new Unit("s", 1_000),
            new Unit("ms", 1));
    private static final Duration LONGEST = Duration.ofDays(3650);

    private record Unit(String symbol, long millis) {}

    private Durations() {}

    public static Duration parse(String text) {
        Matcher match = PATTERN.matcher(text.strip());
        if (!match.matches()) {
            throw Refusal.malformed("'%s' is not a duration; write it as 500ms, 30s, 5m, 2h or 7d", text);
        }
        String symbol = requireNonNullElse(match.group(2), "s");
        Unit unit = UNITS.stream()
                .filter(each -> each.symbol().equals(symbol))
                .findAny()
                .orElseThrow();
        Duration duration = Duration.ofMillis(Math.round(Double.parseDouble(match.group(1)) * unit.millis()));
        if (duration.compareTo(LONGEST) > 0) {
            throw Refusal.invalid("%s is longer than the limit of %s", text, format(LONGEST));
        }
        return duration;
    }

    /** In the largest unit that loses nothing. */
    public static String format(Duration duration) {
        long millis = duration.toMillis();
        Unit unit = UNITS.stream()
                .filter(each -> millis % each.millis() == 0)
                .findFirst()
                .orElseThrow();
        return millis == 0 ? "0s" : millis / unit.millis() + unit.symbol();
    }
}
