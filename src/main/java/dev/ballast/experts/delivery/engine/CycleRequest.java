package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.web.CountsReader;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import jakarta.validation.constraints.Size;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.annotation.JsonDeserialize;

/** What a replica holds, and what it has counted since its last cycle. */
@Schema(name = "Cycle")
record CycleRequest(
        @Schema(description = "Any text that is new each time the replica starts. A new one counts its cycles afresh")
        @Size(min = 1, max = 128)
        @Nullable
        String incarnation,

        @Schema(
                description =
                        "`[layer][slot]`: what the engine holds now. An expert may be twice on a rank, and -1 is an empty slot")
        @NotNull
        int[][] placement,

        @Schema(description = "`[layer][expert]`, since the last cycle")
        @NotNull
        @JsonDeserialize(using = CountsReader.class)
        long[][] counts,

        @Schema(description = "`[step][layer][expert]`: a sample of the single steps that `counts` is the sum of")
        @Size(max = 64)
        @Nullable
        List<long[][]> steps,

        @Schema(description = "`[layer][rank]`: the tokens that each rank really got")
        long @Nullable [][] rankLoads,

        @Schema(description = "The ranks to plan for. By default those of `placement`")
        @Positive
        @Max(1_000_000)
        @Nullable
        Integer ranks,

        @Schema(description = "Their nodes. By default a node keeps its number of ranks") @Positive @Nullable
        Integer nodes,

        @Schema(description = "All the ranks that are dead now") @Nullable
        List<@NotNull @PositiveOrZero Integer> deadRanks,

        @Schema(description = "Whether the answer is to have `routes`") @Nullable
        Boolean routes) {

    /** Checks it against the job. */
    Cycle resolve(ExpertSettings settings) {
        int width = settings.slots() / settings.ranks();
        int slots = placement.length == 0 || placement[0] == null ? 0 : placement[0].length;
        if (slots == 0 || slots % width != 0) {
            throw Refusal.invalid(
                    "placement[0] has %s, but each of the job's ranks has %d", Words.count(slots, "slot"), width);
        }
        int heldRanks = slots / width;
        int targetRanks = requireNonNullElse(ranks, heldRanks);
        SortedSet<Integer> dead = new TreeSet<>(requireNonNullElse(deadRanks, List.of()));
        int known = Math.max(heldRanks, targetRanks);
        if (!dead.isEmpty() && dead.last() >= known) {
            throw Refusal.invalid("deadRanks names rank %d; the replica has ranks 0 to %d", dead.last(), known - 1);
        }
        RankSet target = new RankSet(
                settings.shapeOn(targetRanks, requireNonNullElse(nodes, nodesFor(settings, targetRanks))), dead);
        RankSet held = heldRanks == targetRanks
                ? target
                : new RankSet(settings.shapeOn(heldRanks, nodesFor(settings, heldRanks)), dead);
        requireCounts("counts", counts, settings.layers(), settings.experts());
        List<long[][]> sample = requireNonNullElse(steps, List.of());
        for (int step = 0; step < sample.size(); step++) {
            requireCounts("steps[" + step + "]", sample.get(step), settings.layers(), settings.experts());
        }
        if (rankLoads != null) {
            requireCounts("rankLoads", rankLoads, settings.layers(), heldRanks);
        }
        return new Cycle(new Placement(held, placement), target, counts, sample, rankLoads);
    }

    private static int nodesFor(ExpertSettings settings, int ranks) {
        int ranksPerNode = settings.ranks() / settings.nodes();
        return settings.nodes() > 1 && ranks % ranksPerNode == 0 ? ranks / ranksPerNode : 1;
    }

    private static void requireCounts(String field, long @Nullable [][] rows, int layers, int columns) {
        if (rows == null || rows.length != layers) {
            throw Refusal.invalid(
                    "%s has %s, but the model has %s, dense ones included",
                    field, Words.count(rows == null ? 0 : rows.length, "row"), Words.count(layers, "layer"));
        }
        for (int layer = 0; layer < layers; layer++) {
            if (rows[layer] == null
                    || rows[layer].length != columns
                    || LongStream.of(rows[layer]).anyMatch(count -> count < 0)) {
                throw Refusal.invalid(
                        "%s[%d] must be %s, none of them negative", field, layer, Words.count(columns, "count"));
            }
        }
    }
}
