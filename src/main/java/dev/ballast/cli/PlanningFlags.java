package dev.ballast.cli;

import dev.ballast.experts.formats.CostFiles;
import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.offline.PlanInput;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.platform.Refusal;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The files that {@code plan} and {@code replay} both take. Their other flags are {@link OptionFlags}. */
final class PlanningFlags {
    @Option(
            names = "--model",
            paramLabel = "CONFIG",
            description = "The model's config.json, or its folder. It gives the layers, the experts and their size.")
    private @Nullable Path model;

    @Option(
            names = "--routing",
            paramLabel = "FILE",
            description =
                    "In place of counts, the experts that each token chose: an array, an engine's replies or SGLang's per-token dump.")
    private @Nullable Path routing;

    @Option(
            names = "--costs",
            paramLabel = "FILE",
            description = "Measured costs in JSON, in place of --hardware and --backend.")
    private @Nullable Path costs;

    @Option(
            names = "--from",
            paramLabel = "PLAN",
            description = "The placement to start from, in any format, and its table.")
    private @Nullable Path from;

    @Option(names = "--steps", paramLabel = "LIST", description = "Use only these steps of the file, such as 0-7,10.")
    private @Nullable String steps;

    @Option(
            names = "--threads",
            paramLabel = "T",
            description = "One for each core by default. The plan is the same on any number.")
    int threads = Runtime.getRuntime().availableProcessors();

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "Write the result here.")
    @Nullable
    Path output;

    PlanOptions options(CommandSpec command) {
        Map<String, Object> values = OptionFlags.values(command);
        if (costs != null) {
            values.put("costs", CostFiles.read(costs));
        }
        return PlanOptions.of(values).forModel(model == null ? null : ModelConfig.read(model));
    }

    PlanInput input(@Nullable Path loads, PlanOptions options) {
        Path tokens = routing;
        if (tokens != null && (loads != null || steps != null)) {
            throw Refusal.invalid(
                    "--routing takes the place of a file of loads and its --steps; give one or the other");
        }
        if (tokens != null) {
            return PlanInput.of(RoutingFiles.read(orStandardInput(tokens), options.routingContext()), start(), options);
        }
        if (loads == null) {
            throw Refusal.invalid("name a file of loads, or give --routing FILE");
        }
        LoadTrace trace = options.stepsOf(LoadFiles.read(orStandardInput(loads)));
        return PlanInput.of(
                steps == null ? trace : trace.only(Set.copyOf(OptionFlags.numbers("--steps", steps))),
                start(),
                options);
    }

    private static Path orStandardInput(Path file) {
        return file.toString().equals("-") ? Path.of("/dev/stdin") : file;
    }

    private @Nullable PlacementFile start() {
        return from == null ? null : PlacementFile.read(from);
    }
}
