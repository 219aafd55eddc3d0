package dev.ballast.roster.paddle;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.FormatMethod;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.roster.rules.members.Endpoint;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An environment being read. It gathers all faults, so that the user mends them in one go. */
final class Variables {
    private static final Pattern SEPARATOR = Pattern.compile("[,\\s]+");
    private static final Pattern WHOLE = Pattern.compile("[+-]?\\d{1,9}");

    private final Map<String, String> values;
    private final List<String> faults = new ArrayList<>();
    private final List<String> warnings = new ArrayList<>();

    Variables(Map<String, String> values) {
        this.values = values;
    }

    boolean has(String name) {
        return values.get(name) != null;
    }

    /** Empty when unset. */
    String text(String name) {
        return requireNonNullElse(values.get(name), "").strip();
    }

    /** "NAME='value'", for a message. */
    String shown(String name) {
        return has(name) ? name + "='" + Words.excerpt(text(name)) + "'" : name + " (unset)";
    }

    /** Whether it is set. If not, that is a fault. */
    boolean require(String name, String meaning) {
        if (text(name).isEmpty()) {
            fault("%s is %s; set it to %s", name, has(name) ? "empty" : "not set", meaning);
            return false;
        }
        return true;
    }

    int requiredNumber(String name, String meaning) {
        return require(name, meaning) ? number(name, 0) : 0;
    }

    int number(String name, int fallback) {
        if (WHOLE.matcher(text(name)).matches()) {
            return Integer.parseInt(text(name));
        }
        if (has(name)) {
            fault("%s is not a whole number", shown(name));
        }
        return fallback;
    }

    @Nullable
    Endpoint endpoint(String source, String text) {
        try {
            return Endpoint.parse(source, text);
        } catch (Refusal refusal) {
            faults.add(refusal.getMessage());
            return null;
        }
    }

    /** A list as people type it. */
    List<Endpoint> endpoints(String name) {
        List<String> items = SEPARATOR
                .splitAsStream(text(name))
                .filter(item -> !item.isEmpty())
                .toList();
        List<Endpoint> endpoints = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        for (String item : items) {
            Endpoint endpoint = endpoint(name, item);
            if (endpoint == null) {
                return List.of();
            }
            if (!seen.add(endpoint.key())) {
                fault("%s lists %s twice; give each process a port of its own", shown(name), endpoint);
                return List.of();
            }
            endpoints.add(endpoint);
        }
        String tidy = String.join(",", items);
        if (has(name) && !tidy.equals(values.get(name))) {
            warn(
                    "%s has spaces or empty items, which Paddle itself takes for part of the list; set it to '%s'",
                    shown(name), Words.excerpt(tidy));
        }
        return endpoints;
    }

    @FormatMethod
    void fault(String format, Object... arguments) {
        faults.add(String.format(Locale.ROOT, format, arguments));
    }

    @FormatMethod
    void warn(String format, Object... arguments) {
        warnings.add(String.format(Locale.ROOT, format, arguments));
    }

    /** The warnings go with the faults, as an obsolete name is often why a variable is missing. */
    void refuseIfFaulty() {
        if (!faults.isEmpty()) {
            throw Refusal.invalid("%s", String.join(". ", faults)).with("warnings", warnings());
        }
    }

    List<String> warnings() {
        return List.copyOf(warnings);
    }
}
