package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.SparePoint;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** One row of the sizing table: what a number of slots buys, what it takes, and how to ask the engine for it. */
public record Sizing(
        int slots,

        @Schema(description = "The best balance on the summed loads")
        double balance,

        @Schema(description = "The step cost to expect on other steps; null if the file has only one") @Nullable
        Double heldOutStepCost,

        @Schema(description = "A rank's expert weights over all layers; null unless expertBytes is given") @Nullable
        Long bytesPerRank,

        @Schema(description = "The option that gives these slots, in the engine that the dispatch stands for")
        String engineFlag) {

    static Sizing of(
            SparePoint point, Shape shape, Dispatch dispatch, @Nullable Double heldOut, @Nullable Long expertBytes) {
        long held = (long) point.slots() / shape.ranks() * shape.layers();
        int spare = point.slots() - shape.experts();
        String flag = switch (dispatch) {
            case EVEN, HASH, TABLE -> "vLLM: --eplb-config.num_redundant_experts " + spare;
            case NEAREST, RANDOM -> "SGLang: --ep-num-redundant-experts " + spare;
            case MODULO -> "vllm-ascend: --additional-config.eplb_config.num_redundant_experts " + spare;
        };
        return new Sizing(
                point.slots(),
                point.balance(),
                heldOut,
                expertBytes == null ? null : Long.valueOf(held * expertBytes),
                flag);
    }
}
