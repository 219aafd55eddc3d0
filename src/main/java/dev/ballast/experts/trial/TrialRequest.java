package dev.ballast.experts.trial;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.trial.Trial;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What an operator asks of a trial. */
public record TrialRequest(
        @Schema(
                description =
                        "The replicas that take part. By default all that are not held in shadow mode, or only the canaries if a job in shadow mode has some")
        @Size(min = 1, max = 1000)
        @Nullable
        List<@NotNull String> replicas,

        @Schema(
                description =
                        "The cycles after each switch that are not measured; 1 by default. More of them measure an older placement")
        @Positive
        @Max(1000)
        @Nullable
        Integer warmUpCycles,

        @Schema(description = "When to give up as `INCONCLUSIVE`; 24h by default") @Nullable
        Duration timeLimit) {

    public static final TrialRequest DEFAULT = new TrialRequest(null, null, null);

    Trial.Settings settings(List<String> chosen) {
        if (timeLimit != null && timeLimit.isZero()) {
            throw Refusal.invalid("timeLimit is 0s; give the trial time, such as 24h");
        }
        return new Trial.Settings(
                chosen, requireNonNullElse(warmUpCycles, 1), requireNonNullElse(timeLimit, Duration.ofDays(1)));
    }
}
