package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.LostExpert;
import dev.ballast.experts.planner.StepTime;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A plan as the command prints it and the route returns it. Times are predicted microseconds of a mean layer's step. */
public record PlanReport(
        int experts,
        int ranks,
        int slots,

        @Schema(description = "The domains of fast links that the plan was made for")
        int nodes,

        @Schema(description = "The dispatch that the plan was made for, and that all figures are under")
        Dispatch dispatch,

        @Schema(
                description =
                        "The time of the starting placement, or else of the engine's start-up layout; null like time, or if that lacks an expert")
        @Nullable
        StepTime timeBefore,

        @Schema(description = "The plan's time on the file's own loads; null without costs") @Nullable
        StepTime time,

        @Schema(description = "A total that no fixed placement can get below; null like time") @Nullable
        Double timeBound,

        @Schema(description = "The balance of the starting placement, or else of the engine's start-up layout")
        double balanceBefore,

        double balance,
        Bound bound,

        @Schema(description = "On the file's own steps; null if it holds one matrix of counts") @Nullable
        Double stepBalance,

        @Schema(description = "The other nodes that a token reaches in a layer; null without routing") @Nullable
        Double hops,

        @Schema(description = "The figures of the placement that balanceBefore is of; null like stepBalance") @Nullable
        StepFigures stepsBefore,

        @Schema(description = "The figures to expect on steps that the plan was not made from; null under two steps")
        @Nullable
        StepFigures heldOut,

        @Schema(description = "Experts that ranks must receive; 0 if the plan starts from nothing")
        int moves,

        @Schema(description = "The moves that no rank of the receiver's node can send")
        int crossNodeMoves,

        @Schema(description = "Null unless an expert's bytes are known") @Nullable
        Long bytesToMove,

        @Schema(description = "The microseconds that serving waits for all the moves; null if the costs do not say")
        @Nullable
        Double moveTime,

        @Schema(
                description =
                        "The steps after which the plan has saved that time; null if it never does, or like moveTime")
        @Nullable
        Long stepsToRepay,

        @Schema(description = "Balance against moves") List<CurvePoint> curve,

        @Schema(description = "What each number of slots buys and takes; empty unless spareSlotCurve is asked for")
        List<Sizing> sizing,

        @Schema(description = "The best of those numbers; null without them") @Nullable
        Integer recommendedSlots,

        @Schema(description = "Why, and whether spare slots and balancing pay at all") @Nullable
        String advice,

        @Schema(description = "The costs that the times follow from") @Nullable
        Costs costs,

        @Schema(description = "Experts of which no copy survives, by the model's layer numbers")
        List<LostExpert> fromDisk,

        List<String> notes,
        List<Integer> denseLayers,

        @Schema(description = "The draft (MTP) layers among layerIds")
        List<Integer> draftLayers,

        @Schema(
                description =
                        "The shared experts that a vllm-ascend file adds, one to each rank; 0 without mixPlacement")
        int pinnedExperts,

        @Schema(description = "The model's number for each row: those of the loads, and any other layer with experts")
        List<Integer> layerIds,

        @Schema(description = "[row][slot], with a row for each of layerIds; -1 on a dead rank")
        int[][] placement,

        @Schema(description = "[row][sender][expert], the slot to send to; null unless the dispatch is TABLE")
        int @Nullable [][][] table) {

    /** The step figures that there are, in order, under the names that a person sees. */
    public Map<String, StepFigures> stepRows() {
        Map<String, StepFigures> rows = new LinkedHashMap<>();
        if (stepsBefore != null) {
            rows.put("before", stepsBefore);
        }
        if (stepBalance != null) {
            rows.put("after, on these steps", new StepFigures(stepBalance, hops, time == null ? null : time.total()));
        }
        if (heldOut != null) {
            rows.put("expected on others", heldOut);
        }
        return rows;
    }

    public byte[] json() {
        return Records.json(this);
    }
}
