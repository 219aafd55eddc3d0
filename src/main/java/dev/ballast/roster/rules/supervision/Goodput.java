package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Where the time of a generation or a run went. */
public record Goodput(
        double trainingSeconds,
        @Schema(description = "By cause") Map<Cause, Double> lostSeconds,

        @Schema(description = "Time of which no program reported anything, or whose steps may have been done before")
        double unmeasuredSeconds) {
    static final Goodput NONE = new Goodput(0, Map.of(), 0);

    @Schema(description = "The share of the measured time that went to training. Null if no steps were reported")
    @JsonProperty(access = JsonProperty.Access.READ_ONLY)
    public @Nullable Double share() {
        if (trainingSeconds == 0) {
            return unmeasuredSeconds > 0 || lostSeconds.isEmpty() ? null : (Double) 0.0;
        }
        return trainingSeconds / (trainingSeconds + allLost());
    }

    double allLost() {
        return lostSeconds.values().stream().mapToDouble(Double::doubleValue).sum();
    }

    Goodput plus(Goodput other) {
        Goodput sum = train(other.trainingSeconds).unmeasured(other.unmeasuredSeconds);
        for (Map.Entry<Cause, Double> loss : other.lostSeconds.entrySet()) {
            sum = sum.lose(loss.getKey(), loss.getValue());
        }
        return sum;
    }

    /** With the wait that has followed a generation's end. */
    Goodput waiting(Ending ending, Instant now) {
        return lose(requireNonNullElse(ending.cause(), Cause.REGROUP), seconds(ending.at(), now));
    }

    Goodput train(double seconds) {
        return new Goodput(rounded(trainingSeconds + seconds), lostSeconds, unmeasuredSeconds);
    }

    Goodput unmeasured(double seconds) {
        return new Goodput(trainingSeconds, lostSeconds, rounded(unmeasuredSeconds + seconds));
    }

    Goodput lose(Cause cause, double seconds) {
        Map<Cause, Double> lost = new TreeMap<>(lostSeconds);
        if (seconds > 0) {
            lost.merge(cause, seconds, Double::sum);
        }
        lost.replaceAll((each, sum) -> rounded(sum));
        return new Goodput(trainingSeconds, lost, unmeasuredSeconds);
    }

    static double seconds(Instant from, Instant to) {
        return Math.max(0, Duration.between(from, to).toMillis()) / 1e3;
    }

    static double rounded(double seconds) {
        return Math.round(seconds * 1e3) / 1e3;
    }
}
