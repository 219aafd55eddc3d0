package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.RankSet;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.Size;
import java.util.List;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A replica that is about to load its weights. */
@Schema(name = "ReplicaStart")
record StartRequest(
        @NotNull @Positive @Max(1_000_000) Integer ranks,

        @Schema(description = "A layer's slots over all ranks") @NotNull @Positive
        Integer slots,

        @Schema(description = "By default a node has as many ranks as the job's") @Positive @Nullable
        Integer nodes,

        @Schema(description = "The one that its cycles will name") @Size(min = 1, max = 128) @Nullable
        String incarnation,

        @Valid @Nullable Deployment deployment,

        @Schema(description = "Whether the replica will run its own balancer whatever the answer") @Nullable
        Boolean shadow,

        @Schema(description = "Whether the answer is to have `routes`") @Nullable
        Boolean routes) {

    CycleAnswer.Form form() {
        return new CycleAnswer.Form(Boolean.TRUE.equals(routes), false, null);
    }

    /** As the cycle of an engine that holds the usual start-up layout, and has served nothing. */
    Cycle resolve(ExpertSettings settings) {
        if (slots % ranks != 0) {
            throw Refusal.invalid("%d slots do not divide among %d ranks", slots, ranks);
        }
        RankSet target = new RankSet(CycleRequest.shape(settings, ranks, slots / ranks, nodes), new TreeSet<>());
        return new Cycle(
                incarnation,
                CycleRequest.checked(deployment, settings),
                Boolean.TRUE.equals(shadow),
                new Placement(target, Placements.initial(target.shape())),
                target,
                new Cycle.Counted(new long[0][], List.of(), null, null, null),
                List.of(),
                0);
    }
}
