package dev.ballast.experts.rules.trial;

import static java.util.stream.Collectors.toMap;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a replica fared since its last cycle.
 *
 * @param ran the balancer whose placement it had, or null if it was neither for the whole time
 * @param stallSeconds how long it stood still to rearrange
 */
public record TimedCycle(@Nullable Arm ran, List<Timing> timing, double stallSeconds) {
    /** The share of its time that it stood still. Call it only if it has steps. */
    double stallShare() {
        return stallSeconds
                / (stallSeconds + timing.stream().mapToDouble(Timing::seconds).sum());
    }

    Map<String, Timing> bands() {
        return timing.stream().filter(Timing::hasSteps).collect(toMap(Timing::band, band -> band, Timing::plus));
    }
}
