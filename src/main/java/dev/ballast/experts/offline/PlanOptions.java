package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a plan needs besides its files. The flags of {@code ballast plan} have the same names. */
public record PlanOptions(
        @Schema(description = "The number of ranks") @Nullable
        Integer ranks,

        @Schema(description = "One layer's slots over all ranks") @Nullable
        Integer slots,

        @Schema(description = "The number of nodes; 1 if left out") @Nullable
        Integer nodes,

        @Schema(description = "Ties each of this many groups of experts to one node") @Nullable
        Integer groups,

        @Schema(description = "The budget of moves over all layers") @Nullable
        Integer maxMoves,

        @Schema(description = "REPLAN if left out") @Nullable
        Mode mode,

        @Schema(description = "Ranks that can neither hold nor send experts") @Nullable
        List<Integer> deadRanks,

        @Schema(description = "The layers that have no experts, if the loads do not show them") @Nullable
        List<Integer> denseLayers,

        @Schema(description = "One expert's weights in bytes, to report bytesToMove") @Nullable
        Long expertBytes,

        @Schema(description = "Whether to report the balance that more slots would buy") @Nullable
        Boolean spareSlotCurve) {
    private static final long LARGEST_EXPERT = 1L << 40;

    /** A fresh plan on one node. */
    public static PlanOptions of(int ranks, int slots) {
        return new PlanOptions(ranks, slots, null, null, null, null, null, null, null, null);
    }

    Shape shape(int layers, int experts) {
        if (ranks == null || slots == null) {
            throw Refusal.invalid("%s is required", ranks == null ? "ranks" : "slots");
        }
        if (expertBytes != null && (expertBytes < 1 || expertBytes > LARGEST_EXPERT)) {
            throw Refusal.invalid("an expert has %d bytes, but must have from 1 to %d", expertBytes, LARGEST_EXPERT);
        }
        if (mode == Mode.FRESH && maxMoves != null) {
            throw Refusal.invalid("a fresh plan has no budget of moves; leave out the mode or the budget");
        }
        return new Shape(
                layers,
                experts,
                ranks,
                slots,
                Objects.requireNonNullElse(nodes, 1),
                Objects.requireNonNullElse(groups, 0));
    }

    Set<Integer> dead() {
        return deadRanks == null ? Set.of() : setOf(deadRanks, "deadRanks");
    }

    static Set<Integer> setOf(List<Integer> numbers, String name) {
        if (numbers.stream().anyMatch(Objects::isNull)) {
            throw Refusal.invalid("%s has an empty item; list numbers only", name);
        }
        return Set.copyOf(numbers);
    }
}
