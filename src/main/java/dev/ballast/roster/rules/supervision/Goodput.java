package dev.ballast.roster.rules.supervision;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ballast.roster.rules.progress.Training;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Where the time of a generation or a run went. */
public record Goodput(
        double trainingSeconds,
        @Schema(description = "By cause") Map<Cause, Double> lostSeconds) {
    static final Goodput NONE = new Goodput(0, Map.of());

    /**
     * One generation, from the end of the one before. The wait, the start and the steps that were done again are charged
     * to what ended that one, and the time after the last step to what ended this one.
     */
    static Goodput of(Instant formedAt, @Nullable Ending previous, @Nullable Training training, Ending ending) {
        Cause restart = previous == null ? Cause.STARTUP : requireNonNullElse(previous.cause(), Cause.REGROUP);
        Goodput waited = NONE.lose(restart, previous == null ? 0 : seconds(previous.at(), formedAt));
        Long reached = previous == null ? null : previous.lastStep();
        if (training == null) {
            // A program that has never reported is taken to train for as long as it runs.
            double ran = seconds(formedAt, ending.at());
            return reached == null ? waited.train(ran) : waited.lose(restart, ran);
        }
        double trained = Math.max(0, seconds(training.firstAt(), training.lastAt()) - training.slowedSeconds());
        long steps = training.lastStep() - training.firstStep();
        double repeated = reached == null || steps <= 0
                ? 0
                : trained * Math.min(steps, Math.max(0, reached - training.firstStep())) / steps;
        Goodput stepped = waited.train(trained - repeated)
                .lose(restart, seconds(formedAt, training.firstAt()) + repeated)
                .lose(Cause.STRAGGLER, training.slowedSeconds());
        double rest = seconds(training.lastAt(), ending.at());
        return ending.cause() == null ? stepped.train(rest) : stepped.lose(ending.cause(), rest);
    }

    @Schema(description = "The share of all the time that went to training")
    @JsonProperty(access = JsonProperty.Access.READ_ONLY)
    public double share() {
        double all = trainingSeconds
                + lostSeconds.values().stream().mapToDouble(Double::doubleValue).sum();
        return all == 0 ? 0 : trainingSeconds / all;
    }

    public Goodput plus(Goodput other) {
        Goodput sum = train(other.trainingSeconds);
        for (Map.Entry<Cause, Double> loss : other.lostSeconds.entrySet()) {
            sum = sum.lose(loss.getKey(), loss.getValue());
        }
        return sum;
    }

    /** With the wait that has followed a generation's end. */
    public Goodput waiting(Ending ending, Instant now) {
        return lose(requireNonNullElse(ending.cause(), Cause.REGROUP), seconds(ending.at(), now));
    }

    private Goodput train(double seconds) {
        return new Goodput(rounded(trainingSeconds + seconds), lostSeconds);
    }

    private Goodput lose(Cause cause, double seconds) {
        Map<Cause, Double> lost = new TreeMap<>(lostSeconds);
        if (seconds > 0) {
            lost.put(cause, rounded(lost.getOrDefault(cause, 0.0) + seconds));
        }
        return new Goodput(trainingSeconds, lost);
    }

    private static double seconds(Instant from, Instant to) {
        return Math.max(0, Duration.between(from, to).toMillis()) / 1e3;
    }

    private static double rounded(double seconds) {
        return Math.round(seconds * 1e3) / 1e3;
    }
}
