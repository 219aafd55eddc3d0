package dev.ballast.cli;

import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Mode;
import dev.ballast.platform.Refusal;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that {@code plan} and {@code replay} share. */
final class PlanningFlags {
    @Option(names = "--ranks", required = true, paramLabel = "G", description = "The number of ranks.")
    int ranks;

    @Option(names = "--slots", required = true, paramLabel = "P", description = "One layer's slots over all ranks.")
    int slots;

    @Option(names = "--nodes", paramLabel = "N", description = "The number of nodes. Moves within one are preferred.")
    int nodes = 1;

    @Option(
            names = "--groups",
            paramLabel = "K",
            description = "Tie each of K groups of consecutive experts to one node.")
    @Nullable
    Integer groups;

    @Option(
            names = "--model",
            paramLabel = "CONFIG",
            description =
                    "The model's config.json, or its folder. It gives the layers, experts, groups and an expert's bytes.")
    @Nullable
    Path model;

    @Option(
            names = "--dispatch",
            paramLabel = "D",
            description = "How the engine picks among copies: even (vLLM), nearest (SGLang) or modulo (vllm-ascend)."
                    + " By default, as the format's engine does, or even.")
    @Nullable
    Dispatch dispatch;

    @Option(
            names = "--routing",
            paramLabel = "FILE",
            description = "In place of counts, the experts that each token chose: .npy, .npz or an engine's replies.")
    @Nullable
    Path routing;

    @Option(
            names = "--experts",
            paramLabel = "E",
            description = "The experts in a layer. Routing needs it, or --model.")
    @Nullable
    Integer experts;

    @Option(
            names = "--batch",
            paramLabel = "B",
            description = "The tokens of a step, over all ranks. Routing needs it.")
    @Nullable
    Integer batch;

    @Option(names = "--hop-cost", paramLabel = "C", description = "With routing, a hop's time in picks. 4 by default.")
    @Nullable
    Double hopCost;

    @Option(names = "--from", paramLabel = "PLAN", description = "The placement to start from, in any format.")
    @Nullable
    Path from;

    @Option(names = "--max-moves", paramLabel = "M", description = "The most moves that a plan may make.")
    @Nullable
    Integer maxMoves;

    @Option(
            names = "--move-price",
            paramLabel = "PRICE",
            description = "Move 1%% of the slots only to save this percent of a mean rank's load. 0.4 by default.")
    @Nullable
    Double movePrice;

    @Option(
            names = "--dense-layers",
            paramLabel = "LIST",
            description = "The layers with no experts, such as 0-2 or none, if the loads do not show them.")
    @Nullable
    String denseLayers;

    @Option(
            names = "--draft-layers",
            paramLabel = "LIST",
            description = "The numbers of the draft (MTP) layers, such as 61 for DeepSeek-V3, or none.")
    @Nullable
    String draftLayers;

    @Option(
            names = "--mix-placement",
            description = "Each rank also holds a shared expert, in a slot beyond --slots, as vllm-ascend can.")
    @Nullable
    Boolean mixPlacement;

    @Option(names = "--steps", paramLabel = "LIST", description = "Use only these steps of the file, such as 0-7,10.")
    @Nullable
    String steps;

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

    LoadTrace loads(@Nullable Path file) {
        if (file == null) {
            throw Refusal.invalid("name a file of loads, or give --routing FILE");
        }
        LoadTrace trace = LoadFiles.read(orStandardInput(file));
        List<Integer> chosen = numbers("--steps", steps);
        return chosen == null ? trace : trace.only(Set.copyOf(chosen));
    }

    /** Null without --routing. */
    @Nullable
    RoutingSample sample(@Nullable Path loads, PlanOptions options) {
        Path file = routing;
        if (file == null) {
            return null;
        }
        if (loads != null || steps != null) {
            throw Refusal.invalid(
                    "--routing takes the place of a file of loads and its --steps; give one or the other");
        }
        return options.readRouting(context -> RoutingFiles.read(orStandardInput(file), context));
    }

    private static Path orStandardInput(Path file) {
        return file.toString().equals("-") ? Path.of("/dev/stdin") : file;
    }

    @Nullable
    PlacementFile start() {
        return from == null ? null : PlacementFile.read(from);
    }

    PlanOptions options(
            @Nullable Mode mode, @Nullable String deadRanks, @Nullable Long expertBytes, boolean spareSlotCurve) {
        return new PlanOptions(
                        ranks,
                        slots,
                        nodes,
                        groups,
                        maxMoves,
                        mode,
                        numbers("--dead-ranks", deadRanks),
                        numbers("--dense-layers", denseLayers),
                        expertBytes,
                        spareSlotCurve,
                        dispatch,
                        movePrice,
                        routing != null,
                        experts,
                        batch,
                        hopCost,
                        null,
                        numbers("--draft-layers", draftLayers),
                        null,
                        null,
                        mixPlacement,
                        null)
                .forModel(model == null ? null : ModelConfig.read(model));
    }

    private static @Nullable List<Integer> numbers(String flag, @Nullable String list) {
        if (list == null) {
            return null;
        }
        BitSet numbers = new BitSet();
        for (String part : list.isBlank() || list.equals("none") ? new String[0] : list.split(",", -1)) {
            String[] ends = part.strip().split("-", -1);
            if (!part.strip().matches("\\d{1,6}(-\\d{1,6})?")
                    || Integer.parseInt(ends[0]) > Integer.parseInt(ends[ends.length - 1])) {
                throw Refusal.invalid("%s is '%s'; list numbers and rising ranges, such as 0-2,7", flag, list);
            }
            numbers.set(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]) + 1);
        }
        return numbers.stream().boxed().toList();
    }
}
