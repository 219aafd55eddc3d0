package dev.ballast.experts.web;

import dev.ballast.experts.formats.LoadFiles;
import dev.ballast.experts.formats.LoadTrace;
import dev.ballast.experts.formats.PlacementFile;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.planner.Mode;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** A whole question in one JSON document: the files' contents, and {@link PlanOptions}. */
@Schema(
        name = "PlanBody",
        description = "The other fields mean what the query parameters of their names do",
        example = "{\"loads\": [[900, 700, 100, 50, 40, 30, 20, 10]], \"ranks\": 4, \"slots\": 12}")
record PlanDocument(
        @Schema(
                description = "[layer][expert], [step][layer][expert], or the content of any JSON load file",
                implementation = Object.class,
                requiredMode = Schema.RequiredMode.REQUIRED)
        @JsonDeserialize(using = LoadsReader.class)
        @Nullable
        LoadTrace loads,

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
        @Nullable Boolean spareSlotCurve) {

    PlanOptions options() {
        return new PlanOptions(
                ranks, slots, nodes, groups, maxMoves, mode, deadRanks, denseLayers, expertBytes, spareSlotCurve);
    }

    static final class LoadsReader extends ValueDeserializer<LoadTrace> {
        @Override
        public LoadTrace deserialize(JsonParser in, DeserializationContext context) {
            return LoadFiles.read(in);
        }
    }

    static final class PlacementReader extends ValueDeserializer<PlacementFile> {
        @Override
        public PlacementFile deserialize(JsonParser in, DeserializationContext context) {
            return PlacementFile.read(in);
        }
    }
}
