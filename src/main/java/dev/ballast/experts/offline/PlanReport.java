package dev.ballast.experts.offline;

import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.LostExpert;
import dev.ballast.experts.planner.SparePoint;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** A plan as the command prints it and the route returns it. */
public record PlanReport(
        int experts,
        int ranks,
        int slots,

        @Schema(description = "The balance of the starting placement, or else of the engine's start-up layout")
        double balanceBefore,

        double balance,

        @Schema(description = "Experts that ranks must receive; 0 if the plan starts from nothing")
        int moves,

        @Schema(description = "The moves that no rank of the receiver's node can send")
        int crossNodeMoves,

        @Schema(description = "Null unless expertBytes is given") @Nullable
        Long bytesToMove,

        Bound bound,
        @Schema(description = "Balance against moves") List<CurvePoint> curve,

        @Schema(description = "Balance against slots; empty unless asked for")
        List<SparePoint> spareSlotCurve,

        @Schema(description = "Experts of which no copy survives, by the model's layer numbers")
        List<LostExpert> fromDisk,

        List<String> notes,
        List<Integer> denseLayers,

        @Schema(description = "The model's number for each row: those of the loads, and any other layer with experts")
        List<Integer> layerIds,

        @Schema(description = "[row][slot], with a row for each of layerIds; -1 on a dead rank")
        int[][] placement,

        @Schema(description = "The dispatch that the plan was made for, and that all figures are under")
        Dispatch dispatch,

        @Schema(description = "On the file's own steps; null if it holds one matrix of counts") @Nullable
        Double stepBalance,

        @Schema(description = "The other nodes that a token reaches in a layer; null without routing") @Nullable
        Double hops,

        @Schema(description = "A model of a step's time, where 1 is even with no hops; null like stepBalance") @Nullable
        Double stepCost,

        @Schema(description = "The same three for the placement that balanceBefore is of") @Nullable
        StepFigures stepsBefore,

        @Schema(description = "The three to expect on steps that the plan was not made from; null under two steps")
        @Nullable
        StepFigures heldOut,

        @Schema(description = "What each number of slots buys and takes; empty unless spareSlotCurve is asked for")
        List<Sizing> sizing,

        @Schema(description = "The draft (MTP) layers among layerIds")
        List<Integer> draftLayers,

        @Schema(
                description =
                        "The shared experts that a vllm-ascend file adds, one to each rank; 0 without mixPlacement")
        int pinnedExperts) {

    /** A plan from one matrix of counts, under even dispatch. */
    public PlanReport(
            int experts,
            int ranks,
            int slots,
            double balanceBefore,
            double balance,
            int moves,
            int crossNodeMoves,
            @Nullable Long bytesToMove,
            Bound bound,
            List<CurvePoint> curve,
            List<SparePoint> spareSlotCurve,
            List<LostExpert> fromDisk,
            List<String> notes,
            List<Integer> denseLayers,
            List<Integer> layerIds,
            int[][] placement) {
        this(
                experts,
                ranks,
                slots,
                balanceBefore,
                balance,
                moves,
                crossNodeMoves,
                bytesToMove,
                bound,
                curve,
                spareSlotCurve,
                fromDisk,
                notes,
                denseLayers,
                layerIds,
                placement,
                Dispatch.EVEN,
                null,
                null,
                null,
                null,
                null,
                List.of(),
                List.of(),
                0);
    }

    /** The step figures that there are, in order, under the names that a person sees. */
    public Map<String, StepFigures> stepRows() {
        Map<String, StepFigures> rows = new LinkedHashMap<>();
        if (stepsBefore != null) {
            rows.put("before", stepsBefore);
        }
        if (stepBalance != null && stepCost != null) {
            rows.put("after, on these steps", new StepFigures(stepBalance, hops, stepCost));
        }
        if (heldOut != null) {
            rows.put("expected on others", heldOut);
        }
        return rows;
    }

    /** Written field by field, so that the command need not load a mapper. */
    public byte[] json() {
        return Json.object(out -> {
            out.writeNumberProperty("experts", experts);
            out.writeNumberProperty("ranks", ranks);
            out.writeNumberProperty("slots", slots);
            out.writeStringProperty("dispatch", dispatch.name());
            out.writeNumberProperty("balanceBefore", balanceBefore);
            out.writeNumberProperty("balance", balance);
            Json.writeOptional(out, "stepBalance", stepBalance);
            Json.writeOptional(out, "hops", hops);
            Json.writeOptional(out, "stepCost", stepCost);
            StepFigures.write(out, "stepsBefore", stepsBefore);
            StepFigures.write(out, "heldOut", heldOut);
            out.writeNumberProperty("moves", moves);
            out.writeNumberProperty("crossNodeMoves", crossNodeMoves);
            Json.writeOptional(out, "bytesToMove", bytesToMove);
            out.writeObjectPropertyStart("bound");
            out.writeNumberProperty("balance", bound.balance());
            out.writeStringProperty("limit", bound.limit().name());
            out.writeStringProperty("explanation", bound.explanation());
            out.writeEndObject();
            writeLists(out);
            Json.writeMatrix(out.writeName("placement"), placement);
        });
    }

    private void writeLists(JsonGenerator out) {
        Json.writeObjects(out, "curve", curve, point -> {
            out.writeNumberProperty("moves", point.moves());
            out.writeNumberProperty("balance", point.balance());
        });
        Json.writeObjects(out, "spareSlotCurve", spareSlotCurve, point -> {
            out.writeNumberProperty("slots", point.slots());
            out.writeNumberProperty("balance", point.balance());
        });
        Json.writeObjects(out, "sizing", sizing, row -> {
            out.writeNumberProperty("slots", row.slots());
            out.writeNumberProperty("balance", row.balance());
            Json.writeOptional(out, "heldOutStepCost", row.heldOutStepCost());
            Json.writeOptional(out, "bytesPerRank", row.bytesPerRank());
            out.writeStringProperty("engineFlag", row.engineFlag());
        });
        Json.writeObjects(out, "fromDisk", fromDisk, lost -> {
            out.writeNumberProperty("layer", lost.layer());
            out.writeNumberProperty("expert", lost.expert());
        });
        out.writeArrayPropertyStart("notes");
        notes.forEach(out::writeString);
        out.writeEndArray();
        Json.writeNumbers(out, "denseLayers", denseLayers);
        Json.writeNumbers(out, "draftLayers", draftLayers);
        out.writeNumberProperty("pinnedExperts", pinnedExperts);
        Json.writeNumbers(out, "layerIds", layerIds);
    }
}
