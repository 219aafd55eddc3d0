package dev.ballast.experts.offline;

import dev.ballast.experts.formats.Json;
import dev.ballast.experts.planner.Bound;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.planner.LostExpert;
import dev.ballast.experts.planner.SparePoint;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** A plan as the command prints it and the route returns it. */
public record PlanReport(
        int experts,
        int ranks,
        int slots,

        @Schema(description = "The balance of the starting placement, or else of the engines' start-up layout")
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

        @Schema(description = "The model's number for each row of the placement")
        List<Integer> layerIds,

        @Schema(description = "[row][slot], with a row for each row of the loads; -1 on a dead rank")
        int[][] placement) {

    /** Written field by field, so that the command need not load a mapper. */
    public byte[] json() {
        return Json.object(out -> {
            out.writeNumberProperty("experts", experts);
            out.writeNumberProperty("ranks", ranks);
            out.writeNumberProperty("slots", slots);
            out.writeNumberProperty("balanceBefore", balanceBefore);
            out.writeNumberProperty("balance", balance);
            out.writeNumberProperty("moves", moves);
            out.writeNumberProperty("crossNodeMoves", crossNodeMoves);
            if (bytesToMove == null) {
                out.writeNullProperty("bytesToMove");
            } else {
                out.writeNumberProperty("bytesToMove", bytesToMove);
            }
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
        Json.writeObjects(out, "fromDisk", fromDisk, lost -> {
            out.writeNumberProperty("layer", lost.layer());
            out.writeNumberProperty("expert", lost.expert());
        });
        out.writeArrayPropertyStart("notes");
        notes.forEach(out::writeString);
        out.writeEndArray();
        Json.writeNumbers(out, "denseLayers", denseLayers);
        Json.writeNumbers(out, "layerIds", layerIds);
    }
}
