package dev.ballast.experts.offline;

import dev.ballast.experts.catalogue.ExpertSize;
import dev.ballast.experts.formats.ModelAccount;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Mode;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Schema;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a plan needs besides its files. This one list gives the flags of the commands, the query parameters of the plans
 * route and the fields of its JSON body. Null leaves an option open.
 */
public record PlanOptions(
        @Flag(value = "G", required = true) @Schema(description = "The number of ranks") @Nullable
        Integer ranks,

        @Flag(value = "P", required = true) @Schema(description = "One layer's slots over all ranks") @Nullable
        Integer slots,

        @Flag("N")
        @Schema(description = "The number of nodes. By default 1, or as many as the hardware's ranks fill")
        @Nullable
        Integer nodes,

        @Flag("NAME")
        @Schema(
                description =
                        "The accelerator, such as h200. With a backend, a model and a batch, the plan lowers the time of a step")
        @Nullable
        String hardware,

        @Flag("NAME")
        @Schema(
                description =
                        "The all-to-all backend, such as deepep-low-latency or all-gather, or the engine's own name for it")
        @Nullable
        String backend,

        @Parameter(hidden = true)
        @Schema(description = "Measured costs, in place of the hardware and the backend")
        @Nullable
        Costs costs,

        @Flag("B") @Schema(description = "The tokens of a step, over all ranks. Routing and time need it") @Nullable
        Integer batch,

        @Flag("K")
        @Schema(description = "The experts that a token picks, unless the model or the routing says")
        @Nullable
        Integer picks,

        @Flag("D")
        @Schema(
                description =
                        "How a sender picks among copies: even, hash (vLLM), nearest or random (SGLang), modulo (vllm-ascend), or by a table"
                                + " that is planned too. By default as the format's engine does, or even")
        @Nullable
        Dispatch dispatch,

        @Flag @Schema(description = "Give all senders one table, as ranks that route the same tokens need") @Nullable
        Boolean sharedTable,

        @Flag("K") @Schema(description = "Tie each of this many groups of consecutive experts to one node") @Nullable
        Integer groups,

        @Flag("M") @Schema(description = "The most moves that a plan may make, over all layers") @Nullable
        Integer maxMoves,

        @Flag(value = "MODE", replay = false)
        @Schema(
                description =
                        "From a start: replan (the best within the budget, and the default), priced (only moves that pay) or fresh")
        @Nullable
        Mode mode,

        @Flag("STEPS")
        @Schema(description = "Make only the moves whose transfer is repaid within so many steps")
        @Nullable
        Long horizon,

        @Flag("PRICE")
        @Schema(description = "Move a hundredth of the slots only to gain this percent. 0.4 by default")
        @Nullable
        Double movePrice,

        @Flag(value = "LIST", replay = false)
        @Schema(description = "Ranks that can neither hold nor send experts")
        @Nullable
        List<Integer> deadRanks,

        @Flag(name = "--sizing", replay = false)
        @Schema(description = "Report what other numbers of slots would buy and take, and recommend one")
        @Nullable
        Boolean spareSlotCurve,

        @Schema(description = "Whether the file holds the experts that each token chose, and not counts") @Nullable
        Boolean routing,

        @Flag
        @Schema(description = "Whether the file's steps are running totals. By default they are if they keep rising")
        @Nullable
        Boolean cumulative,

        @Flag("E")
        @Schema(description = "The experts in a layer; for routing, and for a list that may omit the last ones")
        @Nullable
        Integer experts,

        @Schema(description = "The model's layers, with the dense ones and without the draft ones") @Nullable
        Integer layers,

        @Flag("LIST") @Schema(description = "The layers that have no experts, if the loads do not show them") @Nullable
        List<Integer> denseLayers,

        @Flag("LIST") @Schema(description = "The numbers of the draft (MTP) layers, which come last") @Nullable
        List<Integer> draftLayers,

        @Flag("BYTES") @Schema(description = "The size of one expert's weights") @Nullable
        Long expertBytes,

        @Schema(description = "The number of those weights") @Nullable
        Long expertWeights,

        @Schema(description = "The model's hidden size") @Nullable
        Integer hidden,

        @Schema(
                description =
                        "The groups that the router picks among first. They are tied to nodes where that is faster")
        @Nullable
        Integer routerGroups,

        @Schema(description = "How many of those groups a token may pick from") @Nullable
        Integer routerGroupPicks,

        @Schema(description = "Further experts that a token may pick, which have no weights") @Nullable
        Integer zeroExperts,

        @Schema(description = "The model's shared experts, for mixPlacement") @Nullable
        Integer sharedExperts,

        @Flag
        @Schema(description = "Each rank also holds a shared expert in one further slot, as vllm-ascend can")
        @Nullable
        Boolean mixPlacement,

        @Schema(description = "The engine whose start-up layout a plan starts from; if left out, the format's")
        @Nullable
        PlacementFormat engine) {

    /** A fresh plan on one node. */
    public static PlanOptions of(int ranks, int slots) {
        return of(Map.of("ranks", ranks, "slots", slots));
    }

    /** The options that have these names. */
    public static PlanOptions of(Map<String, ?> values) {
        if (!names().containsAll(values.keySet())) {
            throw new IllegalArgumentException(values.keySet() + " are not all among " + names());
        }
        try {
            return (PlanOptions) PlanOptions.class.getConstructors()[0].newInstance(
                    names().stream().map(values::get).toArray());
        } catch (ReflectiveOperationException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    public static List<String> names() {
        return Arrays.stream(PlanOptions.class.getRecordComponents())
                .map(RecordComponent::getName)
                .toList();
    }

    /** These options, with those that are open taken from the defaults. */
    public PlanOptions orElse(Map<String, ?> defaults) {
        Map<String, @Nullable Object> values = new HashMap<>(defaults);
        Records.eachComponent(this, (name, value) -> values.put(name, value == null ? values.get(name) : value));
        return of(values);
    }

    /** These options for an export, which implies its engine's dispatch and start-up layout. */
    public PlanOptions forFormat(PlacementFormat format) {
        if (dispatch == Dispatch.TABLE && format != PlacementFormat.JSON) {
            throw Refusal.invalid(
                    "a %s file cannot hold a table, which reaches an engine through Ballast's plug-in; leave out the dispatch, or ask for json",
                    format.label());
        }
        return orElse(Map.of("engine", format));
    }

    /** These options, with what they leave open taken from a model's configuration. */
    public PlanOptions forModel(@Nullable ModelConfig model) {
        if (model == null) {
            return this;
        }
        Map<String, @Nullable Object> facts = new HashMap<>();
        facts.put("layers", model.layers().withoutDraft().count());
        facts.put("denseLayers", List.copyOf(model.layers().dense()));
        facts.put("draftLayers", model.layers().drafts());
        facts.put("experts", model.experts());
        facts.put("zeroExperts", model.zeroExperts());
        facts.put("sharedExperts", model.sharedExperts());
        facts.put("picks", model.picks());
        facts.put("routerGroups", model.groups());
        facts.put("routerGroupPicks", model.groupPicks());
        facts.put("hidden", model.hidden());
        facts.put("expertWeights", model.expertWeights());
        facts.put("expertBytes", model.expertBytes());
        return orElse(facts);
    }

    /** The steps of a file of loads, as far as these options say what it holds. */
    public LoadTrace stepsOf(LoadTrace file) {
        return cumulative == null ? file : file.takenAs(cumulative);
    }

    /** A file of routing cannot say itself how many experts there are, or how long a step is. */
    public RoutingFiles.Context routingContext() {
        if (experts == null) {
            throw Refusal.invalid("routing needs experts: how many a layer has, as some may never have been chosen");
        }
        if (batch == null) {
            throw Refusal.invalid("routing needs batch: the tokens of one step over all ranks, such as 512");
        }
        ModelLayers model = layers == null
                ? null
                : new ModelLayers(layers, denseLayers == null ? Set.of() : setOf(denseLayers, "denseLayers"));
        return new RoutingFiles.Context(experts, Objects.requireNonNullElse(zeroExperts, 0), batch, model);
    }

    /** Refuses options that are missing or that contradict one another. */
    void check() {
        if (ranks == null || slots == null) {
            throw Refusal.invalid("%s is required", ranks == null ? "ranks" : "slots");
        }
        if (expertBytes != null && (expertBytes < 1 || expertBytes > ExpertSize.MOST_BYTES)) {
            throw Refusal.invalid(
                    "an expert has %d bytes, but must have from 1 to %d", expertBytes, ExpertSize.MOST_BYTES);
        }
        if (mode == Mode.FRESH && maxMoves != null) {
            throw Refusal.invalid("a fresh plan has no budget of moves; leave out the mode or the budget");
        }
        if (movePrice != null && horizon != null) {
            throw Refusal.invalid("a horizon prices moves by their time; leave out the horizon or the price");
        }
        if (isPriced() && mode != null && mode != Mode.PRICED) {
            throw Refusal.invalid("only a priced plan has a price or a horizon for moves; leave out the mode");
        }
        if (layers == null && denseLayers != null && denseLayers.size() == 1 && !denseLayers.contains(0)) {
            throw Refusal.invalid("the dense layers are a list and not a count; for the first three, list 0, 1 and 2");
        }
    }

    ModelAccount.Stated statedModel() {
        return new ModelAccount.Stated(
                layers,
                denseLayers == null ? null : setOf(denseLayers, "denseLayers"),
                draftLayers == null ? null : setOf(draftLayers, "draftLayers"),
                experts);
    }

    private boolean isPriced() {
        return movePrice != null || horizon != null;
    }

    /** A price or a horizon asks for a priced plan. */
    @Nullable
    Mode chosenMode() {
        return isPriced() ? Mode.PRICED : mode;
    }

    Set<Integer> dead() {
        return deadRanks == null ? Set.of() : setOf(deadRanks, "deadRanks");
    }

    private static Set<Integer> setOf(List<Integer> numbers, String name) {
        if (numbers.stream().anyMatch(Objects::isNull)) {
            throw Refusal.invalid("%s has an empty item; list numbers only", name);
        }
        return Set.copyOf(numbers);
    }
}
