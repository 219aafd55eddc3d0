package dev.ballast.roster.collective;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.store.Documents;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

record ContributionRequest(
        @Schema(description = "The generation that the member runs in") @NotNull @Min(1)
        Long generation,

        @Schema(description = "WORKER by default") @Nullable CollectiveGroup group,
        @NotNull CollectiveOperation operation,

        @Schema(description = "For ALL_REDUCE; SUM by default") @Nullable
        Reduction reduce,

        @Schema(description = "Any JSON for ALL_GATHER, an array of numbers for ALL_REDUCE, and none for BARRIER")
        @Nullable
        Object value,

        @Schema(description = "Counted from the first contribution, which sets it; 5m by default") @Nullable
        Duration timeout,

        @Size(max = 128) @Nullable String incarnation) {

    CollectiveGroup groupOrDefault() {
        return requireNonNullElse(group, CollectiveGroup.WORKER);
    }

    /** What all ranks must agree on. */
    Signature signature() {
        boolean reduces = operation == CollectiveOperation.ALL_REDUCE;
        if (!reduces && reduce != null) {
            throw Refusal.invalid("reduce is %s, but only ALL_REDUCE takes one", reduce);
        }
        if (operation == CollectiveOperation.BARRIER && value != null) {
            throw Refusal.invalid("a BARRIER takes no value; use ALL_GATHER to share one");
        }
        return reduces
                ? new Signature(operation, requireNonNullElse(reduce, Reduction.SUM), Reduction.widthOf(value))
                : new Signature(operation, null, 0);
    }

    /** The value as JSON text. */
    String document() {
        return value == null ? "null" : Documents.write(value);
    }

    record Signature(
            CollectiveOperation operation, @Nullable Reduction reduction, int width) {
        @Override
        public String toString() {
            return reduction == null
                    ? operation.name()
                    : operation + " by " + reduction + " of " + Words.count(width, "number");
        }
    }
}
