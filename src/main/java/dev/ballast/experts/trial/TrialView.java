package dev.ballast.experts.trial;

import dev.ballast.experts.rules.trial.Arm;
import dev.ballast.experts.rules.trial.Estimate;
import dev.ballast.experts.rules.trial.Participant;
import dev.ballast.experts.rules.trial.Trial;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.experts.rules.trial.Verdict;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A trial, and what it has measured. */
@Schema(name = "Trial")
public record TrialView(
        long id,
        Verdict verdict,

        @Schema(description = "The verdict or the progress, in words")
        String reason,

        @Schema(
                description =
                        "The engine's time over Ballast's for like steps, stalls included. Above 1, Ballast is faster")
        @Nullable
        Double speedup,

        @Schema(description = "With `high`, the 99% interval of `speedup`. Null during the first few comparisons")
        @Nullable
        Double low,

        @Nullable Double high,
        int comparisons,

        @Schema(description = "The share of its time that a replica stood still under its own balancer") @Nullable
        Double engineStalls,

        @Schema(description = "The same under Ballast") @Nullable
        Double ballastStalls,

        @Schema(description = "The cycles of one replica that make a comparison")
        int cyclesPerComparison,

        Instant startedAt,
        @Schema(description = "When it ends at the latest") Instant deadline,
        @Nullable Instant endedAt,

        @Schema(description = "The replicas that have taken part. Only the latest trial lists them")
        List<Part> replicas,

        @Schema(description = "The estimate as it developed")
        List<Estimate> history) {

    @Schema(name = "TrialReplica")
    public record Part(
            String name,

            @Schema(description = "The balancer that it is asked to run") @Nullable
            Arm arm,

            int comparisons,

            @Schema(description = "From its own comparisons alone") @Nullable
            Double speedup,

            @Schema(description = "Why it adds nothing at present") @Nullable
            String obstacle) {

        static Part of(Participant participant, boolean running) {
            Participant.Obstacle obstacle = participant.obstacle();
            return new Part(
                    participant.name(),
                    running ? participant.arm().orElse(null) : null,
                    participant.estimate().map(Estimate::comparisons).orElse(0),
                    participant.estimate().map(Estimate::speedup).orElse(null),
                    obstacle == null ? null : obstacle.words());
        }
    }

    static TrialView of(Trial trial, List<Participant> participants) {
        Optional<Estimate> estimate = trial.estimate();
        Trial.Ending ending = trial.ending();
        return new TrialView(
                trial.id(),
                trial.verdict(),
                TrialRules.reason(trial),
                estimate.map(Estimate::speedup).orElse(null),
                estimate.map(Estimate::low).orElse(null),
                estimate.map(Estimate::high).orElse(null),
                estimate.map(Estimate::comparisons).orElse(0),
                trial.stallShare(Arm.ENGINE).orElse(null),
                trial.stallShare(Arm.BALLAST).orElse(null),
                trial.settings().cyclesPerComparison(),
                trial.startedAt(),
                trial.startedAt().plus(trial.settings().timeLimit()),
                ending == null ? null : ending.at(),
                participants.stream().map(each -> Part.of(each, ending == null)).toList(),
                trial.course());
    }
}
