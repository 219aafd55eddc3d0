package dev.ballast.experts.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.catalogue.Backend;
import dev.ballast.experts.catalogue.Hardware;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.MindieSettings;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.store.ExpertProperties;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.PositiveOrZero;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.annotation.JsonDeserialize;

/** A model's shape, and how its job is to be balanced. {@link Settings} lays it over what the job has. */
@Schema(name = "ExpertDeclaration")
record ExpertRequest(
        @Schema(
                description =
                        "The content of the model's config.json. It gives the layers, experts, picks and sizes that are left out",
                implementation = Object.class)
        @JsonDeserialize(using = PlanDocument.ModelReader.class)
        @Nullable
        ModelConfig model,

        @Schema(description = "The model's layers, dense ones included; required without `model`") @Nullable
        Integer layers,

        @Schema(description = "The layers that have no experts, from 0") @Nullable
        List<Integer> denseLayers,

        @Schema(description = "The numbers of the draft (MTP) layers. Those beyond `layers` only get rows in exports")
        @Nullable
        List<@NotNull Integer> draftLayers,

        @Schema(description = "Whether vllm-ascend exports give each rank a shared expert, in a slot beyond `slots`")
        @Nullable
        Boolean mixPlacement,

        @Schema(description = "The shared experts of a mixed placement, as a job's settings show them. 0 for none")
        @PositiveOrZero
        @Nullable
        Integer pinnedExperts,

        @Schema(description = "Further experts that a token may pick, but that have no weights, as in LongCat")
        @PositiveOrZero
        @Max(Shape.MAX_EXPERTS)
        @Nullable
        Integer zeroExperts,

        @Schema(description = "Experts in a layer; required without `model`") @Nullable
        Integer experts,

        @Schema(description = "Required for a new job") @Nullable
        Integer ranks,

        @Schema(
                description =
                        "A layer's slots over all ranks. Slot p is on rank p / (slots / ranks). Required for a new job")
        @Nullable
        Integer slots,

        @Schema(description = "Hosts, each with an equal run of ranks. 1 by default") @Nullable
        Integer nodes,

        @Schema(description = "Ties each group of consecutive experts, with its copies, to one node") @Nullable
        Integer groups,

        @Schema(
                description =
                        "`[layer][slot]`: what the ranks start with. By default slot p holds expert p mod `experts`")
        int @Nullable [][] placement,

        @Schema(description = "`AUTO` by default") @Nullable TriggerMode trigger,

        @Schema(description = "`RANKS` by default") @Nullable
        DeliveryMode delivery,

        @Schema(description = "The most experts that one rearrangement may move") @PositiveOrZero @Nullable
        Integer maxMoves,

        @Schema(description = "The size of one expert's weights, to report the bytes to move")
        @Positive
        @Max(1L << 38)
        @Nullable
        Long expertBytes,

        @Schema(description = "The tokens that the mean layer needs before an automatic trigger")
        @PositiveOrZero
        @Nullable
        Long minTokens,

        @Schema(
                description =
                        "The share of a step's time, or without costs the rise in balance, below which an automatic plan is skipped")
        @DecimalMin("0")
        @DecimalMax("1")
        @Nullable
        Double minGain,

        @Schema(description = "The pause before an automatic trigger, after the last one or the last rearrangement")
        @Nullable
        Duration coolDown,

        @Schema(description = "How long after a window's first report silent ranks are waited for") @Nullable
        Duration reportDeadline,

        @Schema(description = "How long ranks have to stage") @Nullable
        Duration stageDeadline,

        @Schema(description = "How long ranks have to confirm the switch") @Nullable
        Duration switchDeadline,

        @Schema(description = "Rearrangements kept. The one that made the live placement is kept besides")
        @Positive
        @Max(100_000)
        @Nullable
        Integer history,

        @Schema(description = "Plan in one of MindIE-SD's modes. Needs `delivery: OBSERVED`") @Valid @Nullable
        MindieSettings mindie,

        @Schema(
                description =
                        "How the engine picks among an expert's copies. Plans are made and scored under it. `EVEN` by default")
        @Nullable
        Dispatch dispatch,

        @Schema(
                description =
                        "The gain, in percent of the mean rank load, that moving 1% of a layer's slots must bring. 0.4 by default")
        @PositiveOrZero
        @Max(1000)
        @Nullable
        Double movePrice,

        @Schema(
                description =
                        "For `ENGINE`: leave the engine's own balancer in charge, and show what Ballast would have done")
        @Nullable
        Boolean shadow,

        @Schema(description = "For `ENGINE`: how many replicas may move at once. A quarter of them by default")
        @Positive
        @Nullable
        Integer replicasAtOnce,

        @Schema(description = "For `ENGINE`: how long after its last cycle a replica is forgotten. 1h by default")
        @Nullable
        Duration replicaTimeout,

        @Schema(description = "The tokens of a step, over all ranks") @Positive @Max(PlanRequest.MAX_BATCH) @Nullable
        Integer batch,

        @Schema(description = "The experts that a token picks in a layer") @Positive @Nullable
        Integer picks,

        @Schema(description = "What a step costs, in microseconds. With `batch` and `picks`, plans are for time")
        @Nullable
        Costs costs,

        @Schema(description = "The device's name. With `backend` and the model's sizes it stands in for `costs`")
        @Size(max = 128)
        @Nullable
        String hardware,

        @Schema(description = "The name of the all-to-all backend") @Size(max = 128) @Nullable
        String backend,

        @Schema(description = "The model's hidden size") @Positive @Max(1 << 20) @Nullable
        Integer hidden,

        @Schema(description = "An expert's intermediate size") @Positive @Max(1 << 20) @Nullable
        Integer expertWidth,

        @Schema(
                description =
                        "The groups that the router picks among first. Plans for time tie them to nodes where that is faster")
        @Positive
        @Nullable
        Integer routerGroups,

        @Schema(description = "How many of those a token may pick from") @Positive @Nullable
        Integer routerGroupPicks) {

    /** A first plan always gains more, and a later one that gains less is within the noise of a cycle's counts. */
    private static final double ENGINE_MIN_GAIN = 0.005;

    ExpertSettings resolve(ExpertProperties defaults) {
        Shape shape = shape();
        SortedSet<Integer> dense = dense(shape.layers());
        List<Integer> drafts = requireNonNullElse(
                draftLayers,
                model == null || layers != null ? List.of() : model.layers().drafts());
        ModelLayers whole = new ModelLayers(shape.layers(), dense).withDraft(drafts);

        if (replicaTimeout != null && replicaTimeout.isZero()) {
            throw Refusal.invalid("replicaTimeout is 0s, so no replica would be remembered; leave it out");
        }
        Optional.ofNullable(hardware).ifPresent(Hardware::named);
        Optional.ofNullable(backend).ifPresent(Backend::named);
        boolean grouped =
                model != null && model.groupPicks() > 0 && model.groups() > 0 && shape.experts() % model.groups() == 0;
        // Engines set their own pace, and a replica's plan must repay its stall besides.
        boolean engine = delivery == DeliveryMode.ENGINE;
        return new ExpertSettings(
                shape.layers(),
                dense,
                shape.experts(),
                shape.ranks(),
                shape.slots(),
                shape.nodes(),
                shape.groups(),
                requireNonNullElse(trigger, TriggerMode.AUTO),
                requireNonNullElse(delivery, DeliveryMode.RANKS),
                maxMoves,
                expertBytes == null && model != null ? model.expertBytes() : expertBytes,
                requireNonNullElse(minTokens, engine ? 0 : defaults.minTokensPerExpert() * shape.experts()),
                requireNonNullElse(minGain, engine ? ENGINE_MIN_GAIN : defaults.minGain()),
                requireNonNullElse(coolDown, engine ? Duration.ZERO : defaults.coolDown()),
                deadline("reportDeadline", reportDeadline, defaults.reportDeadline()),
                deadline("stageDeadline", stageDeadline, defaults.stageDeadline()),
                deadline("switchDeadline", switchDeadline, defaults.switchDeadline()),
                requireNonNullElse(history, defaults.history()),
                mindie,
                requireNonNullElse(dispatch, Dispatch.EVEN),
                movePrice,
                Boolean.TRUE.equals(shadow),
                replicasAtOnce,
                replicaTimeout,
                new TreeSet<>(whole.drafts()),
                pinned(shape),
                requireNonNullElse(zeroExperts, model == null ? 0 : model.zeroExperts()),
                batch,
                picks == null && model != null ? model.picks() : picks,
                costs,
                hardware,
                backend,
                hidden == null && model != null && model.hidden() > 0 ? Integer.valueOf(model.hidden()) : hidden,
                expertWidth == null && model != null ? widthOf(model) : expertWidth,
                routerGroups == null && model != null && grouped ? Integer.valueOf(model.groups()) : routerGroups,
                routerGroupPicks == null && model != null && grouped
                        ? Integer.valueOf(model.groupPicks())
                        : routerGroupPicks);
    }

    /** That of a gated expert with as many weights. */
    private static @Nullable Integer widthOf(ModelConfig model) {
        long width = model.hidden() == 0 ? 0 : model.expertWeights() / 3 / model.hidden();
        return width == 0 ? null : Integer.valueOf((int) Math.min(width, 1 << 20));
    }

    private int pinned(Shape shape) {
        int stated = requireNonNullElse(pinnedExperts, 0);
        if (!requireNonNullElse(mixPlacement, stated > 0)) {
            return 0;
        }
        int ofModel = model == null ? 1 : model.sharedExperts();
        return ModelConfig.requirePinnable(stated > 0 ? stated : ofModel, shape.ranks());
    }

    private Shape shape() {
        if (ranks == null || slots == null) {
            throw Refusal.invalid("%s is required", ranks == null ? "ranks" : "slots");
        }
        int nodeCount = requireNonNullElse(nodes, 1);
        // FastDeploy ties the groups itself. Elsewhere a tie costs balance, so only the user asks for one.
        boolean ties = nodeCount > 1 && delivery == DeliveryMode.FASTDEPLOY;
        if (model != null) {
            return new Shape(
                    requireNonNullElse(layers, model.layers().withoutDraft().count()),
                    requireNonNullElse(experts, model.experts()),
                    ranks,
                    slots,
                    nodeCount,
                    requireNonNullElse(groups, ties ? model.groups() : 0));
        }
        if (layers == null || experts == null) {
            throw Refusal.invalid("%s is required, or model in its place", layers == null ? "layers" : "experts");
        }
        return new Shape(layers, experts, ranks, slots, nodeCount, requireNonNullElse(groups, 0));
    }

    private SortedSet<Integer> dense(int count) {
        SortedSet<Integer> dense = new TreeSet<>(requireNonNullElse(
                denseLayers, model == null ? List.<Integer>of() : model.layers().dense()));
        for (int layer : dense) {
            if (layer < 0 || layer >= count) {
                throw Refusal.invalid("denseLayers names layer %d; the model has layers 0 to %d", layer, count - 1);
            }
        }
        if (dense.size() == count) {
            throw Refusal.invalid("denseLayers names all %d layers; at least one must have experts", count);
        }
        return dense;
    }

    private static Duration deadline(String field, @Nullable Duration given, Duration otherwise) {
        if (given != null && given.isZero()) {
            throw Refusal.invalid(
                    "%s is 0s, which nobody can meet; leave it out for %s", field, Durations.format(otherwise));
        }
        return requireNonNullElse(given, otherwise);
    }
}
