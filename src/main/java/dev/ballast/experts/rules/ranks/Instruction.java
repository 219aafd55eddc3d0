package dev.ballast.experts.rules.ranks;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a rank is to do next. */
public record Instruction(
        @Schema(description = "The rearrangement that it is about") @Nullable
        Long rearrangement,

        Action action,

        @Schema(description = "With `STAGE` and `SWITCH` the new placement's version, and otherwise the live one's")
        long placementVersion,

        @Schema(
                description =
                        "With `SWITCH`: the first step to run on the new placement. Null when no rank offered one")
        @Nullable
        Long atStep,

        @Schema(
                description =
                        "With `STAGE`: 1, and more when a restart has made the ranks stage again. Name it in the acknowledgement")
        @Nullable
        Integer attempt,

        @Schema(
                description =
                        "With `STAGE`: the layers that change or from which the rank sends. For a rank that is behind: all of them")
        List<LayerAssignment> layers) {

    /** {@code STAGE} also drops whatever else the rank had staged. */
    public enum Action {
        STAGE,
        SWITCH,
        ABORT,
        NONE
    }

    /** A rank's part of one layer. */
    public record LayerAssignment(
            int layer,

            @Schema(description = "The expert in each of the rank's slots; -1 is empty")
            int[] slots,

            @Schema(description = "Those of them that the rank does not hold yet")
            List<Fetch> fetch,

            @Schema(description = "What other ranks fetch from this one")
            List<Send> send,

            @Schema(description = "For each expert, all its slots on all ranks: the map to route by")
            int[][] expertSlots,

            @Schema(
                    description =
                            "Under dispatch `TABLE`: for each expert, the slot to which this rank sends its tokens")
            int @Nullable [] table) {}

    public static Instruction bare(@Nullable Long rearrangement, Action action, long liveVersion) {
        return new Instruction(rearrangement, action, liveVersion, null, null, List.of());
    }
}
