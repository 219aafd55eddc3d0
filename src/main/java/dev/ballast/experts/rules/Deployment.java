package dev.ballast.experts.rules;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.rules.trial.Timing;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.Size;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a replica knows of itself. It is stored as a JSON document, so its field names are stored format. */
@Schema(description = "What is left out is taken from the job's settings")
public record Deployment(
        @Schema(description = "Its name and version, to be shown") @Size(max = 128) @Nullable
        String engine,

        @Schema(description = "A name that all copies of these weights share") @Size(max = 256) @Nullable
        String model,

        Timing.@Nullable Phase phase,

        @Schema(description = "The device's name") @Size(max = 128) @Nullable
        String hardware,

        @Schema(description = "The engine's name for its all-to-all backend") @Size(max = 128) @Nullable
        String backend,

        @Schema(description = "The model's hidden size") @Positive @Max(1 << 20) @Nullable
        Integer hidden,

        @Schema(description = "An expert's intermediate size") @Positive @Max(1 << 20) @Nullable
        Integer expertWidth,

        @Positive @Max(1L << 38) @Nullable Long expertBytes,

        @Schema(description = "The experts that a token picks in a layer") @Positive @Nullable
        Integer picks,

        @Schema(description = "The groups that the router picks among first") @Positive @Nullable
        Integer routerGroups,

        @Schema(description = "How many of those a token may pick from") @Positive @Nullable
        Integer routerGroupPicks,

        @Schema(description = "The tokens of a usual step, over all ranks")
        @Positive
        @Max(PlanRequest.MAX_BATCH)
        @Nullable
        Integer batch,

        @Schema(description = "Measured costs, in place of the names and sizes") @Nullable
        Costs costs,

        @Schema(description = "The engine's own rule for picking among an expert's copies") @Nullable
        Dispatch dispatch,

        @Schema(description = "The tables that it can install in place of that rule") @Nullable
        Tables tables,

        @Schema(description = "Whether it can send `routing`") @Nullable
        Boolean samples) {

    public static final Deployment UNKNOWN = new Deployment(
            null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null);

    /** The tables that an engine can install. */
    public enum Tables {
        /** Each rank routes its own tokens, by a table of its own. */
        PER_RANK,
        /** Ranks route the same tokens, so tables that differed would lose or double an expert's output. */
        EQUAL
    }

    /**
     * With the batch to plan for. It rises at once and falls by one notch at a time, since a plan for a lull costs a burst
     * far more than the reverse. An idle replica has no batch to tell, and keeps the one that it had.
     */
    public Deployment after(Deployment earlier) {
        Integer planned = earlier.batch;
        if (batch != null) {
            planned = rounded(planned == null ? batch : Math.max(batch, planned * 7 / 10));
        }
        return new Deployment(
                engine,
                model,
                phase,
                hardware,
                backend,
                hidden,
                expertWidth,
                expertBytes,
                picks,
                routerGroups,
                routerGroupPicks,
                planned,
                costs,
                dispatch,
                tables,
                samples);
    }

    /** What this serves that {@code other} does not, in words, if their loads must not be mixed. */
    public Optional<String> mismatch(Deployment other) {
        if (differ(model, other.model)) {
            return Optional.of("the model '%s', not '%s'".formatted(model, other.model));
        }
        if (differ(phase, other.phase)) {
            return Optional.of("the phase %s, not %s".formatted(phase, other.phase));
        }
        return (model == null || other.model == null) && differ(expertBytes, other.expertBytes)
                ? Optional.of("experts of %s bytes, not %s".formatted(expertBytes, other.expertBytes))
                : Optional.empty();
    }

    /** Only what {@link #mismatch} compares, with {@code other} filling its gaps. */
    public Deployment identityOver(Deployment other) {
        return new Deployment(
                null,
                model == null ? other.model : model,
                phase == null ? other.phase : phase,
                null,
                null,
                null,
                null,
                other.expertBytes == null ? expertBytes : other.expertBytes,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null);
    }

    /** To a notch of 4, 6, 8, 12, 16 and so on, so that replicas under like traffic can share a plan. */
    private static int rounded(int batch) {
        int step = Math.max(1, Integer.highestOneBit(batch) / 2);
        return (batch + step / 2) / step * step;
    }

    private static boolean differ(@Nullable Object one, @Nullable Object other) {
        return one != null && other != null && !one.equals(other);
    }
}
