package dev.ballast.platform;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;

/** Lists and times as a message to an operator puts them. */
public final class Words {
    private static final int NAMED = 12;
    private static final int QUOTED = 300;

    /** Control characters, line separators, and the marks that change the direction of text. */
    private static final Pattern UNPRINTABLE =
            Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}\\x{61C}\\x{200E}\\x{200F}\\x{202A}-\\x{202E}\\x{2066}-\\x{2069}]");

    private Words() {}

    /** A user's text as one line that cannot steer a terminal or forge a line of the log. */
    public static String printable(String text) {
        return UNPRINTABLE.matcher(text).replaceAll("?");
    }

    /** "rank 3", "ranks 3 and 7", or the first few "and 20 more". */
    public static String naming(String noun, Collection<?> items) {
        return noun + (items.size() == 1 ? " " : "s ") + list(items);
    }

    /** "3", "3 and 7", or the first few "and 20 more". */
    public static String list(Collection<?> items) {
        List<String> parts =
                new ArrayList<>(items.stream().limit(NAMED).map(String::valueOf).toList());
        if (items.size() > NAMED) {
            parts.add((items.size() - NAMED) + " more");
        }
        int last = parts.size() - 1;
        return last < 1
                ? String.join("", parts)
                : String.join(", ", parts.subList(0, last)) + " and " + parts.get(last);
    }

    /** The start of a user's text, which may be very long. */
    public static String excerpt(String text) {
        return text.length() <= QUOTED ? text : text.substring(0, QUOTED) + "...";
    }

    /** "1 move", "2 moves". */
    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    /** "12 s", "4 min", "3 h". */
    public static String roughly(Duration duration) {
        if (duration.toHours() > 1) {
            return duration.toHours() + " h";
        }
        return duration.toMinutes() > 1 ? duration.toMinutes() + " min" : Math.max(0, duration.toSeconds()) + " s";
    }
}
