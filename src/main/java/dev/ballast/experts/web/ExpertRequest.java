package dev.ballast.experts.web;

import static java.util.Objects.requireNonNullElse;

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
import java.time.Duration;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A model's shape, and how its job is to be balanced. */
@Schema(
        name = "ExpertDeclaration",
        example =
                "{\"layers\": 2, \"experts\": 8, \"ranks\": 4, \"slots\": 12, \"trigger\": \"MANUAL\", \"delivery\": \"RANKS\"}")
record ExpertRequest(
        @Schema(description = "The model's layers, dense ones included") @NotNull
        Integer layers,

        @Schema(description = "The layers that have no experts, from 0") @Nullable
        List<Integer> denseLayers,

        @Schema(description = "Experts in a layer") @NotNull Integer experts,
        @NotNull Integer ranks,

        @Schema(description = "A layer's slots over all ranks. Slot p is on rank p / (slots / ranks)") @NotNull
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

        @Schema(description = "The rise in balance below which an automatic trigger is skipped")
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
        MindieSettings mindie) {

    ExpertSettings resolve(ExpertProperties defaults) {
        Shape shape =
                new Shape(layers, experts, ranks, slots, requireNonNullElse(nodes, 1), requireNonNullElse(groups, 0));

        return new ExpertSettings(
                layers,
                dense(),
                experts,
                ranks,
                slots,
                shape.nodes(),
                shape.groups(),
                requireNonNullElse(trigger, TriggerMode.AUTO),
                requireNonNullElse(delivery, DeliveryMode.RANKS),
                maxMoves,
                expertBytes,
                requireNonNullElse(minTokens, defaults.minTokensPerExpert() * experts),
                requireNonNullElse(minGain, defaults.minGain()),
                requireNonNullElse(coolDown, defaults.coolDown()),
                deadline("reportDeadline", reportDeadline, defaults.reportDeadline()),
                deadline("stageDeadline", stageDeadline, defaults.stageDeadline()),
                deadline("switchDeadline", switchDeadline, defaults.switchDeadline()),
                requireNonNullElse(history, defaults.history()),
                mindie);
    }

    private SortedSet<Integer> dense() {
        SortedSet<Integer> dense = new TreeSet<>(requireNonNullElse(denseLayers, List.of()));
        for (int layer : dense) {
            if (layer < 0 || layer >= layers) {
                throw Refusal.invalid("denseLayers names layer %d; the model has layers 0 to %d", layer, layers - 1);
            }
        }
        if (dense.size() == layers) {
            throw Refusal.invalid("denseLayers names all %d layers; at least one must have experts", layers);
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
