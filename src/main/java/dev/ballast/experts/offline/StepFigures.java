package dev.ballast.experts.offline;

import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.planner.StepCost;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** What a placement costs step by step. */
public record StepFigures(
        @Schema(description = "The mean rank's picks over the busiest's, each summed over steps and layers")
        double stepBalance,

        @Schema(description = "The other nodes that a token reaches in a layer; null without routing") @Nullable
        Double hops,

        @Schema(description = "The busiest rank's picks and the price of the hops, over a perfectly even step's picks")
        double stepCost) {

    /** Counts do not show hops, and 0 would be a false figure. */
    static StepFigures of(StepCost cost, Recording recording) {
        return new StepFigures(
                cost.stepBalance(),
                recording instanceof Recording.Routed ? Double.valueOf(cost.hops()) : null,
                cost.stepCost());
    }

    static void write(JsonGenerator out, String name, @Nullable StepFigures figures) {
        if (figures == null) {
            out.writeNullProperty(name);
            return;
        }
        out.writeObjectPropertyStart(name);
        out.writeNumberProperty("stepBalance", figures.stepBalance());
        Json.writeOptional(out, "hops", figures.hops());
        out.writeNumberProperty("stepCost", figures.stepCost());
        out.writeEndObject();
    }
}
