package dev.ballast.cli;

import dev.ballast.experts.formats.LoadFiles;
import dev.ballast.experts.formats.LoadTrace;
import dev.ballast.experts.formats.PlacementFile;
import dev.ballast.experts.offline.PlanOptions;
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
    int groups;

    @Option(names = "--from", paramLabel = "PLAN", description = "The placement to start from, in any format.")
    @Nullable
    Path from;

    @Option(names = "--max-moves", paramLabel = "M", description = "The most moves that a plan may make.")
    @Nullable
    Integer maxMoves;

    @Option(
            names = "--dense-layers",
            paramLabel = "LIST",
            description = "The layers with no experts, such as 0-2 or none, if the loads do not show them.")
    @Nullable
    String denseLayers;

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

    /** A dash stands for standard input. */
    LoadTrace loads(Path file) {
        LoadTrace trace = LoadFiles.read(file.toString().equals("-") ? Path.of("/dev/stdin") : file);
        List<Integer> chosen = numbers("--steps", steps);
        return chosen == null ? trace : trace.only(Set.copyOf(chosen));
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
                spareSlotCurve);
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
