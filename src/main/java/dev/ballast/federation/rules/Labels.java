package dev.ballast.federation.rules;

import dev.ballast.platform.Refusal;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Labels of clients and of the filter.  */
public final class Labels {
    private static final int MOST = 32;
    private static final int LONGEST = 128;

    private Labels() {}

    public static Map<String, String> check(@Nullable Map<String, String> labels) {
        if (labels == null) {
            return Map.of();
        }
        if (labels.size() > MOST) {
            throw Refusal.invalid("there are %d labels; give %d or fewer", labels.size(), MOST);
        }
        labels.forEach((name, value) -> {
            if (name.isEmpty() || name.length() > LONGEST || value == null || value.length() > LONGEST) {
                throw Refusal.invalid(
                        "the label '%.200s' needs a name and a text value, of up to %d characters each", name, LONGEST);
            }
        });
        return new TreeMap<>(labels);
    }
}
