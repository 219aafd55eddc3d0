package dev.ballast.console;

import dev.ballast.experts.planner.StepTime;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Predicted times of a layer's step, to be drawn one above the other. */
public final class TimeBars {
    private final Map<String, StepTime> byLabel = new LinkedHashMap<>();

    /** An unknown time gets no bar. */
    TimeBars with(String label, @Nullable StepTime time) {
        if (time != null) {
            byLabel.put(label, time);
        }
        return this;
    }

    public Map<String, StepTime> byLabel() {
        return byLabel;
    }

    public String width(double micros) {
        double longest =
                byLabel.values().stream().mapToDouble(StepTime::total).max().orElse(0);
        return String.format(Locale.ROOT, "width: %.2f%%", longest == 0 ? 0 : 100 * micros / longest);
    }
}
