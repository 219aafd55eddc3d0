package dev.ballast.job;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Documents;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The rules for a job's labels. */
final class Labels {
    private static final int MOST_LABELS = 32;
    private static final int LONGEST_VALUE = 256;
    private static final Pattern KEY = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._/-]{0,127}");

    private Labels() {}

    @SuppressWarnings("unchecked")
    static Map<String, String> read(String stored) {
        return Documents.read(stored, TreeMap.class);
    }

    /** A null value removes its label. */
    static Map<String, String> merge(Map<String, String> present, Map<String, @Nullable String> changes) {
        Map<String, String> merged = new TreeMap<>(present);
        changes.forEach((key, value) -> {
            if (!KEY.matcher(key).matches()) {
                throw Refusal.invalid(
                        "'%.200s' cannot name a label: use up to 128 letters, digits and ._/-, starting with a letter or digit",
                        key);
            }
            if (value != null && value.length() > LONGEST_VALUE) {
                throw Refusal.invalid(
                        "label %s has %d characters; the limit is %d", key, value.length(), LONGEST_VALUE);
            }
            merged.compute(key, (same, old) -> value);
        });
        if (merged.size() > MOST_LABELS) {
            throw Refusal.invalid("that makes %d labels; the limit is %d", merged.size(), MOST_LABELS);
        }
        return merged;
    }

    /** A selector is `key=value`, or a key alone for any value. */
    static boolean match(Map<String, String> labels, String selector) {
        String[] parts = selector.split("=", 2);
        return parts.length == 1 ? labels.containsKey(parts[0]) : parts[1].equals(labels.get(parts[0]));
    }
}
