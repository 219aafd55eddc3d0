package dev.ballast.experts.offline;

import dev.ballast.experts.formats.ModelAccount;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Mode;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Shape;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a plan needs besides its files. The flags of {@code ballast plan} have the same names. */
public record PlanOptions(
        @Schema(description = "The number of ranks") @Nullable
        Integer ranks,

        @Schema(description = "One layer's slots over all ranks") @Nullable
        Integer slots,

        @Schema(description = "The number of nodes; 1 if left out") @Nullable
        Integer nodes,

        @Schema(description = "Ties each of this many groups of experts to one node") @Nullable
        Integer groups,

        @Schema(description = "The budget of moves over all layers") @Nullable
        Integer maxMoves,

        @Schema(description = "REPLAN if left out") @Nullable
        Mode mode,

        @Schema(description = "Ranks that can neither hold nor send experts") @Nullable
        List<Integer> deadRanks,

        @Schema(description = "The layers that have no experts, if the loads do not show them") @Nullable
        List<Integer> denseLayers,

        @Schema(description = "One expert's weights in bytes, to report bytesToMove") @Nullable
        Long expertBytes,

        @Schema(description = "Whether to report the balance that more slots would buy") @Nullable
        Boolean spareSlotCurve,

        @Schema(description = "How the engine picks among copies; if left out, as the format's engine does, or EVEN")
        @Nullable
        Dispatch dispatch,

        @Schema(description = "For PRICED: the percent of a mean rank's load that moving 1% of the slots must save")
        @Nullable
        Double movePrice,

        @Schema(description = "Whether the file holds the experts that each token chose, and not counts") @Nullable
        Boolean routing,

        @Schema(description = "The experts in a layer; for routing, and for a list that may omit the last ones")
        @Nullable
        Integer experts,

        @Schema(description = "The tokens of one step, over all ranks; required with routing") @Nullable
        Integer batch,

        @Schema(description = "With routing: a hop's time in picks; 4 if left out") @Nullable
        Double hopCost,

        @Schema(description = "The model's layers, with the dense ones and without the draft ones") @Nullable
        Integer layers,

        @Schema(description = "The numbers of the draft (MTP) layers, which come last") @Nullable
        List<Integer> draftLayers,

        @Schema(
                description =
                        "The router's groups. Without groups, each is tied to a node unless the start has it on several")
        @Nullable
        Integer routerGroups,

        @Schema(description = "The model's shared experts, for mixPlacement") @Nullable
        Integer sharedExperts,

        @Schema(description = "Whether each rank holds a shared expert in one further slot, as vllm-ascend can")
        @Nullable
        Boolean mixPlacement,

        @Schema(description = "The engine whose start-up layout a plan starts from; if left out, the format's")
        @Nullable
        PlacementFormat engine) {
    private static final long LARGEST_EXPERT = 1L << 40;

    /** For counts, under even dispatch. */
    public PlanOptions(
            @Nullable Integer ranks,
            @Nullable Integer slots,
            @Nullable Integer nodes,
            @Nullable Integer groups,
            @Nullable Integer maxMoves,
            @Nullable Mode mode,
            @Nullable List<Integer> deadRanks,
            @Nullable List<Integer> denseLayers,
            @Nullable Long expertBytes,
            @Nullable Boolean spareSlotCurve) {
        this(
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
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                null);
    }

    /** A fresh plan on one node. */
    public static PlanOptions of(int ranks, int slots) {
        return new PlanOptions(ranks, slots, null, null, null, null, null, null, null, null);
    }

    /** These options for an export, which implies its engine's dispatch and start-up layout. */
    public PlanOptions forFormat(PlacementFormat format) {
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
                Objects.requireNonNullElse(dispatch, format.dispatch()),
                movePrice,
                routing,
                experts,
                batch,
                hopCost,
                layers,
                draftLayers,
                routerGroups,
                sharedExperts,
                mixPlacement,
                Objects.requireNonNullElse(engine, format));
    }

    /** These options, with what they leave open taken from a model's configuration. */
    public PlanOptions forModel(@Nullable ModelConfig model) {
        if (model == null) {
            return this;
        }
        ModelLayers known = model.layers();
        return new PlanOptions(
                ranks,
                slots,
                nodes,
                groups,
                maxMoves,
                mode,
                deadRanks,
                Objects.requireNonNullElse(denseLayers, List.copyOf(known.dense())),
                expertBytes == null ? model.expertBytes() : expertBytes,
                spareSlotCurve,
                dispatch,
                movePrice,
                routing,
                Objects.requireNonNullElse(experts, model.experts()),
                batch,
                hopCost,
                Objects.requireNonNullElse(layers, known.withoutDraft().count()),
                Objects.requireNonNullElse(draftLayers, known.drafts()),
                Objects.requireNonNullElse(routerGroups, model.groups()),
                Objects.requireNonNullElse(sharedExperts, model.sharedExperts()),
                mixPlacement,
                engine);
    }

    ModelAccount.Stated statedModel() {
        if (layers == null && denseLayers != null && denseLayers.size() == 1 && !denseLayers.contains(0)) {
            throw Refusal.invalid("the dense layers are a list and not a count; for the first three, list 0, 1 and 2");
        }
        return new ModelAccount.Stated(
                layers,
                denseLayers == null ? null : setOf(denseLayers, "denseLayers"),
                draftLayers == null ? null : setOf(draftLayers, "draftLayers"),
                experts);
    }

    PlacementFormat engineOrPlain() {
        return Objects.requireNonNullElse(engine, PlacementFormat.JSON);
    }

    /** Reads a routing file, which cannot say itself how many experts there are or how long a step is. */
    public RoutingSample readRouting(
            java.util.function.Function<dev.ballast.experts.formats.routing.RoutingFiles.Context, RoutingSample>
                    reader) {
        if (experts == null) {
            throw Refusal.invalid("routing needs experts: how many a layer has, as some may never have been chosen");
        }
        if (batch == null) {
            throw Refusal.invalid("routing needs batch: the tokens of one step over all ranks, such as 512");
        }
        return reader.apply(new dev.ballast.experts.formats.routing.RoutingFiles.Context(experts, 0, batch));
    }

    Dispatch dispatchOrEven() {
        return Objects.requireNonNullElse(dispatch, Dispatch.EVEN);
    }

    /** A price asks for a priced plan. */
    @Nullable
    Mode chosenMode() {
        if (movePrice != null && mode != null && mode != Mode.PRICED) {
            throw Refusal.invalid("only a priced plan has a price for moves; leave out the mode or the price");
        }
        return movePrice == null ? mode : Mode.PRICED;
    }

    /** Whether the plan changes a placement, as opposed to making one from nothing. */
    boolean startsFromLayout(boolean hasStart) {
        Mode chosen = chosenMode();
        return chosen == null ? hasStart || maxMoves != null : chosen != Mode.FRESH;
    }

    /** The options that hold for every plan, wherever it starts. */
    PlanRequest applyTo(PlanRequest request) {
        return request.withDeadRanks(dead())
                .withDispatch(dispatchOrEven())
                .withMovePrice(Objects.requireNonNullElse(movePrice, PlanRequest.MOVE_PRICE));
    }

    Shape shape(int layers, int experts) {
        if (ranks == null || slots == null) {
            throw Refusal.invalid("%s is required", ranks == null ? "ranks" : "slots");
        }
        if (expertBytes != null && (expertBytes < 1 || expertBytes > LARGEST_EXPERT)) {
            throw Refusal.invalid("an expert has %d bytes, but must have from 1 to %d", expertBytes, LARGEST_EXPERT);
        }
        if (mode == Mode.FRESH && maxMoves != null) {
            throw Refusal.invalid("a fresh plan has no budget of moves; leave out the mode or the budget");
        }
        return new Shape(
                layers,
                experts,
                ranks,
                slots,
                Objects.requireNonNullElse(nodes, 1),
                Objects.requireNonNullElse(groups, 0));
    }

    Set<Integer> dead() {
        return deadRanks == null ? Set.of() : setOf(deadRanks, "deadRanks");
    }

    static Set<Integer> setOf(List<Integer> numbers, String name) {
        if (numbers.stream().anyMatch(Objects::isNull)) {
            throw Refusal.invalid("%s has an empty item; list numbers only", name);
        }
        return Set.copyOf(numbers);
    }
}
