package dev.ballast.experts.web;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.offline.PlanInput;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** A whole question in one JSON document: the files' contents, and {@link PlanOptions}. */
@Schema(
        name = "PlanBody",
        requiredProperties = {"ranks", "slots"},
        description = "The other fields mean what the query parameters of their names do")
record PlanDocument(
        // It comes first, so that the schema has this record's routing and not its own.
        @JsonUnwrapped PlanOptions options,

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

        @Schema(description = "The content of the model's config.json", implementation = Object.class)
        @JsonDeserialize(using = ModelReader.class)
        @Nullable
        ModelConfig model) {

    PlanInput input(PlacementFormat format) {
        PlanOptions all = options.forModel(model).forFormat(format);
        if (routing != null && loads == null) {
            return PlanInput.of(RoutingFiles.read(routing, all.routingContext()), from, all);
        }
        if (loads == null || routing != null) {
            throw Refusal.invalid("loads is required, or routing in its place");
        }
        return PlanInput.of(all.stepsOf(loads), from, all);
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
