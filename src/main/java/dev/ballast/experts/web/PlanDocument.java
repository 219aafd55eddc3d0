package dev.ballast.experts.web;

import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Mode;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** A whole question in one JSON document: the files' contents, and {@link PlanOptions}. */
@Schema(name = "PlanBody", description = "The other fields mean what the query parameters of their names do")
record PlanDocument(
        @Schema(
                description = "[layer][expert], [step][layer][expert], or the content of any JSON load file",
                implementation = Object.class)
        @JsonDeserialize(using = LoadsReader.class)
        @Nullable
        LoadTrace loads,

        @Schema(
                description = "In place of loads: expert ids as [token][layer][pick], or an engine's replies",
                implementation = Object.class)
        @JsonDeserialize(using = RoutingReader.class)
        byte @Nullable [] routing,

        @Schema(
                description = "The placement to start from: [layer][slot], or the content of any JSON placement file",
                implementation = Object.class)
        @JsonDeserialize(using = PlacementReader.class)
        @Nullable
        PlacementFile from,

        @Schema(requiredMode = Schema.RequiredMode.REQUIRED, minimum = "1") @Nullable
        Integer ranks,

        @Schema(requiredMode = Schema.RequiredMode.REQUIRED, minimum = "1") @Nullable
        Integer slots,

        @Nullable Integer nodes,
        @Nullable Integer groups,
        @Nullable Integer maxMoves,
        @Nullable Mode mode,
        @Nullable List<Integer> deadRanks,
        @Nullable List<Integer> denseLayers,
        @Nullable Long expertBytes,
        @Nullable Boolean spareSlotCurve,
        @Nullable Dispatch dispatch,
        @Nullable Double movePrice,
        @Nullable Integer experts,
        @Nullable Integer batch,
        @Nullable Double hopCost,
        @Nullable List<Integer> draftLayers,
        @Nullable Boolean mixPlacement,

        @Schema(description = "The content of the model's config.json", implementation = Object.class)
        @JsonDeserialize(using = ModelReader.class)
        @Nullable
        ModelConfig model) {

    PlanOptions options() {
        return new PlanOptions(
                        ranks,
                        slots,
                        nodes,
                        groups,
                        maxMoves,
                        mode,
                        deadRanks,
                        denseLayers,
                        expertBytes,
                        spareSlotCurve,
                        dispatch,
                        movePrice,
                        routing != null,
                        experts,
                        batch,
                        hopCost,
                        null,
                        draftLayers,
                        null,
                        null,
                        mixPlacement,
                        null)
                .forModel(model);
    }

    static final class LoadsReader extends ValueDeserializer<LoadTrace> {
        @Override
        public LoadTrace deserialize(JsonParser in, DeserializationContext context) {
            return LoadFiles.read(in);
        }
    }

    /** Keeps the value as text, since the fields that are needed to read it may come later. */
    static final class RoutingReader extends ValueDeserializer<byte[]> {
        @Override
        public byte[] deserialize(JsonParser in, DeserializationContext context) {
            return Json.object(out -> out.writeName("routed_experts").copyCurrentStructure(in));
        }
    }

    static final class ModelReader extends ValueDeserializer<ModelConfig> {
        @Override
        public ModelConfig deserialize(JsonParser in, DeserializationContext context) {
            return ModelConfig.read(in);
        }
    }

    static final class PlacementReader extends ValueDeserializer<PlacementFile> {
        @Override
        public PlacementFile deserialize(JsonParser in, DeserializationContext context) {
            return PlacementFile.read(in);
        }
    }
}
