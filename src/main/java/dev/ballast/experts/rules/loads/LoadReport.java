package dev.ballast.experts.rules.loads;

import static java.util.Objects.requireNonNullElse;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.PositiveOrZero;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;

/** Token counts from one rank, or summed over all. */
public record LoadReport(
        @Schema(
                description =
                        "`[layer][expert]`, with a row for every layer or for every layer that is not dense. One row when `layer` is given")
        @NotNull
        long[][] counts,

        @Schema(description = "The sender. Without it, the counts are already summed over all ranks") @Nullable
        Integer rank,

        @Schema(description = "The one layer that the counts are for") @Nullable
        Integer layer,

        @Schema(
                description =
                        "Makes a retry count once. Any number that the sender has not used for this layer, or for the whole model")
        @PositiveOrZero
        @Nullable
        Long sequence,

        @Schema(description = "Any text that is new each time the sender's process starts")
        @Size(min = 1, max = 128)
        @Nullable
        String incarnation,

        @Schema(
                description =
                        "Given when the counts are by slot: the version of the placement that they were counted on. "
                                + "A row then holds all slots, or just the sender's")
        @Nullable
        Long placementVersion,

        @Schema(description = "`DELTA` by default") @Nullable
        CounterKind counters,

        @Schema(
                description =
                        "For `OBSERVED` delivery: the experts that the rank holds now, in slot order, with a row for "
                                + "each row of `counts`. A row may be short, and -1 is an empty slot")
        int @Nullable [][] held) {

    /** Stands for the rank of a summed report, and for the layer of a whole-model one. */
    static final int ALL = -1;

    /** A whole-model delta, summed over all ranks. */
    public static LoadReport summed(long[][] counts) {
        return new LoadReport(counts, null, null, null, null, null, null, null);
    }

    int sender() {
        return requireNonNullElse(rank, ALL);
    }

    int stream() {
        return requireNonNullElse(layer, ALL);
    }

    CounterKind kind() {
        return requireNonNullElse(counters, CounterKind.DELTA);
    }
}
