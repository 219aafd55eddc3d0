package dev.ballast.console;

import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** How the templates put values into words. It is public because their expressions call it. */
public final class Show {
    private static final String NOTHING = "–";
    private static final List<String> BYTE_UNITS = List.of("B", "kB", "MB", "GB", "TB", "PB");

    private final Instant now;

    Show(Instant now) {
        this.now = now;
    }

    public String decimal(@Nullable Double value) {
        return value == null ? NOTHING : String.format(Locale.ROOT, "%.3f", value);
    }

    /** "0.625 → 0.998". Without loads both are 1, which is only a convention. */
    public String gain(double before, double after) {
        return before == 1 && after == 1 ? NOTHING : decimal(before) + " → " + decimal(after);
    }

    /** For a figure of any size, such as a loss. */
    public String significant(@Nullable Double value) {
        return value == null ? NOTHING : String.format(Locale.ROOT, "%.4g", value);
    }

    public String whole(@Nullable Number value) {
        return value == null ? NOTHING : String.format(Locale.ROOT, "%,d", Math.round(value.doubleValue()));
    }

    public String percent(@Nullable Double share) {
        return share == null ? NOTHING : String.format(Locale.ROOT, "%.1f%%", 100 * share);
    }

    public String bytes(long count) {
        int unit = Math.min((int) Math.log10((double) Math.max(count, 1)) / 3, BYTE_UNITS.size() - 1);
        return String.format(Locale.ROOT, "%.1f %s", count / Math.pow(1000, unit), BYTE_UNITS.get(unit));
    }

    /** "4 min ago" or "in 12 s". */
    public String when(@Nullable Instant time) {
        if (time == null) {
            return NOTHING;
        }
        Duration past = Duration.between(time, now);
        if (past.abs().toSeconds() == 0) {
            return "now";
        }
        return past.isNegative() ? "in " + Words.roughly(past.negated()) : Words.roughly(past) + " ago";
    }

    public String took(Instant from, @Nullable Instant to) {
        return Words.roughly(Duration.between(from, to == null ? now : to));
    }

    /** "45 s", "12 min 5 s" or "3 h 20 min". */
    public String seconds(double seconds) {
        Duration time = Duration.ofSeconds(Math.round(seconds));
        if (time.toHours() > 0) {
            return time.toHours() + " h " + time.toMinutesPart() + " min";
        }
        return (time.toMinutes() > 0 ? time.toMinutes() + " min " : "") + time.toSecondsPart() + " s";
    }

    /** A constant or a feature's name as a word: HETER_WORKER is "Heter worker". */
    public String word(@Nullable Object constant) {
        return constant == null
                ? NOTHING
                : StringUtils.capitalize(
                        constant.toString().toLowerCase(Locale.ROOT).replace('_', ' '));
    }

    public String naming(String noun, Collection<?> items) {
        return Words.naming(noun, items);
    }

    public String list(Collection<?> items) {
        return Words.list(items);
    }

    /** Those of the facts that are known, in a line. */
    public String known(@Nullable String... facts) {
        return Stream.of(facts).filter(Objects::nonNull).collect(Collectors.joining(" · "));
    }

    public String stall(@Nullable Double seconds) {
        return seconds == null ? NOTHING : String.format(Locale.ROOT, "%,.2f s", seconds);
    }

    public String micros(@Nullable Double time) {
        return time == null ? NOTHING : String.format(Locale.ROOT, "%,.1f µs", time);
    }

    /** A speed-up of 1.043 is "+4.3%". */
    public String speedup(@Nullable Double ratio) {
        return ratio == null ? NOTHING : String.format(Locale.ROOT, "%+.1f%%", 100 * (ratio - 1));
    }

    public String count(long count, String noun) {
        return Words.count(count, noun);
    }
}
