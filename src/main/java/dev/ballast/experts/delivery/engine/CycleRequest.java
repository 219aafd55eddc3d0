package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.trial.Timing;
import dev.ballast.experts.web.CountsReader;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import jakarta.validation.constraints.Size;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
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
        @Size(max = MOST_STEPS)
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
        Boolean routes,

        @Schema(
                description =
                        "The slots of one rank. It tells a replica of another shape from one that is being resized")
        @Positive
        @Nullable
        Integer slotsPerRank,

        @Valid @Nullable Deployment deployment,

        @Schema(description = "Whether the replica will run its own balancer whatever the answer") @Nullable
        Boolean shadow,

        @Schema(description = "In place of `steps`: the same as a .npy file", type = "string", format = "byte")
        byte @Nullable [] packedSteps,

        @Schema(
                description = "A .npy file of `[token][layer][pick]`: a sample of the tokens in `counts`",
                type = "string",
                format = "byte")
        byte @Nullable [] routing,

        @Schema(description = "The steps since the last cycle, in bands of like phase and size")
        @Size(max = 256)
        @Nullable
        List<@Valid @NotNull Timing> timing,

        @Schema(description = "How long serving has stood still to rearrange since the last cycle")
        @PositiveOrZero
        @DecimalMax("1e9")
        @Nullable
        Double stallSeconds,

        @Schema(description = "Whether an answer that changes nothing is to have no matrices") @Nullable
        Boolean changesOnly,

        @Schema(description = "With `changesOnly`: that of the table that the engine has installed")
        @Size(max = 64)
        @Nullable
        String tableId) {

    private static final int MOST_STEPS = 64;

    /** The counts of all of a job's replicas then add up without overflow. */
    private static final long LARGEST_SUM = 1L << 50;

    CycleAnswer.Form form() {
        return new CycleAnswer.Form(Boolean.TRUE.equals(routes), Boolean.TRUE.equals(changesOnly), tableId);
    }

    /** Checks it against the job. */
    Cycle resolve(ExpertSettings settings) {
        requireCounts("counts", counts, settings.layers(), settings.experts());
        int slots = placement.length == 0 || placement[0] == null ? 0 : placement[0].length;
        int width = width(settings, slots);
        int heldRanks = slots / width;
        int targetRanks = requireNonNullElse(ranks, heldRanks);
        SortedSet<Integer> dead = new TreeSet<>(requireNonNullElse(deadRanks, List.of()));
        int known = Math.max(heldRanks, targetRanks);
        if (!dead.isEmpty() && dead.last() >= known) {
            throw Refusal.invalid("deadRanks names rank %d; the replica has ranks 0 to %d", dead.last(), known - 1);
        }
        RankSet target = new RankSet(shape(settings, targetRanks, width, nodes), dead);
        RankSet held = heldRanks == targetRanks ? target : new RankSet(shape(settings, heldRanks, width, null), dead);
        // It refuses ranks that are too few for the model.
        PlanRequest.of(target.shape(), counts).withDeadRanks(dead.headSet(targetRanks));
        if (rankLoads != null) {
            requireCounts("rankLoads", rankLoads, settings.layers(), heldRanks);
        }
        return new Cycle(
                incarnation,
                checked(deployment, settings),
                Boolean.TRUE.equals(shadow),
                new Placement(held, placement),
                target,
                counted(settings),
                requireNonNullElse(timing, List.of()),
                requireNonNullElse(stallSeconds, 0.0));
    }

    static Deployment checked(@Nullable Deployment deployment, ExpertSettings settings) {
        Deployment stated = requireNonNullElse(deployment, Deployment.UNKNOWN);
        new Serving(settings, stated).check();
        if (stated.dispatch() == Dispatch.TABLE) {
            throw Refusal.invalid(
                    "deployment.dispatch is TABLE; name the engine's own rule there, and its tables in deployment.tables");
        }
        return stated;
    }

    static Shape shape(ExpertSettings settings, int ranks, int slotsPerRank, @Nullable Integer nodes) {
        return settings.shapeOn(ranks, slotsPerRank, requireNonNullElse(nodes, nodesFor(settings, ranks)));
    }

    /** Unless it is stated, the first of these that fits: what rankLoads shows, the job's, and what the ranks give. */
    private int width(ExpertSettings settings, int slots) {
        int loaded = rankLoads == null || rankLoads.length == 0 || rankLoads[0] == null ? 0 : rankLoads[0].length;
        int declared = settings.slots() / settings.ranks();
        IntStream candidates = slotsPerRank != null
                ? IntStream.of(slotsPerRank)
                : IntStream.of(
                        share(slots, loaded), declared, share(slots, requireNonNullElse(ranks, settings.ranks())));
        return candidates
                .filter(width -> slots > 0 && width > 0 && slots % width == 0)
                .findFirst()
                .orElseThrow(() -> Refusal.invalid(
                        "placement[0] has %s, which is no whole number of ranks of %d; give the right slotsPerRank",
                        Words.count(slots, "slot"), requireNonNullElse(slotsPerRank, declared)));
    }

    private static int share(int slots, int ranks) {
        return ranks > 0 && slots % ranks == 0 ? slots / ranks : 0;
    }

    private long[][] countsOfExperts(ExpertSettings settings) {
        for (int layer : settings.denseLayers()) {
            if (LongStream.of(counts[layer]).anyMatch(count -> count > 0)) {
                throw Refusal.invalid("counts[%d] counts tokens, but layer %d is dense", layer, layer);
            }
        }
        if (Stream.of(counts).flatMapToLong(LongStream::of).asDoubleStream().sum() > LARGEST_SUM) {
            throw Refusal.invalid("the counts add up to more than %d; send those since the last cycle", LARGEST_SUM);
        }
        return counts;
    }

    private List<long[][]> singleSteps(ExpertSettings settings) {
        if (packedSteps != null && steps != null) {
            throw Refusal.invalid("steps and packedSteps are both given; send one of them");
        }
        List<long[][]> sample = packedSteps == null
                ? requireNonNullElse(steps, List.of())
                : Npy.read(npy("packedSteps", packedSteps)).steps("packedSteps", new Allowance());
        if (sample.size() > MOST_STEPS) {
            throw Refusal.invalid("packedSteps has %d steps; send at most %d", sample.size(), MOST_STEPS);
        }
        for (int step = 0; step < sample.size(); step++) {
            requireCounts("steps[" + step + "]", sample.get(step), settings.layers(), settings.experts());
        }
        return sample;
    }

    /** A sample only sharpens plans, so one that cannot be read costs the replica no answer. */
    private Cycle.Counted counted(ExpertSettings settings) {
        long[][] sums = countsOfExperts(settings);
        List<long[][]> single = singleSteps(settings);
        try {
            return new Cycle.Counted(sums, single, sample(settings), null, rankLoads);
        } catch (Refusal unreadable) {
            return new Cycle.Counted(sums, single, null, unreadable.getMessage(), rankLoads);
        }
    }

    /** Unless a batch is known, the sample is taken as one step. */
    private @Nullable Routing sample(ExpertSettings settings) {
        if (routing == null) {
            return null;
        }
        Routing tokens = RoutingFiles.read(
                npy("routing", routing), settings.modelLayers(), settings.experts(), settings.zeroExperts(), 1);
        Integer batch = deployment == null ? null : deployment.batch();
        return new Routing(
                tokens.layers(), tokens.picks(), tokens.experts(), requireNonNullElse(batch, tokens.tokens()));
    }

    /** An archive could unpack to far more memory than the request was admitted with. */
    private static byte[] npy(String field, byte[] file) {
        if (!Npy.matches(file)) {
            throw Refusal.invalid("%s is no .npy file; send what numpy.save writes, in Base64", field);
        }
        return file;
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
            if (rows[layer] == null || rows[layer].length != columns || hasNegative(rows[layer])) {
                throw Refusal.invalid(
                        "%s[%d] must be %s, none of them negative", field, layer, Words.count(columns, "count"));
            }
        }
    }

    private static boolean hasNegative(long[] counts) {
        long signs = 0;
        for (long count : counts) {
            signs |= count;
        }
        return signs < 0;
    }
}
