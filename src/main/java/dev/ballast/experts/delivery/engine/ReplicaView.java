package dev.ballast.experts.delivery.engine;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One running copy of the model, as of its last cycle. */
@Schema(name = "Replica")
public record ReplicaView(
        String name,
        @Nullable String incarnation,
        long cycle,
        Instant seenAt,

        @Schema(description = "Why its last cycle was answered as it was")
        String reason,

        @Schema(description = "The one that it has yet to show") @Nullable
        Long rearrangement,

        @Schema(description = "What was predicted for the time between its last two cycles") @Nullable
        Double predictedBalance,

        @Schema(description = "What its counts of that time give on its placement, under the job's dispatch") @Nullable
        Double balance,

        @Schema(description = "What its ranks really had, if it sent `rankLoads`") @Nullable
        Double measuredBalance,

        @Schema(description = "In shadow mode") @Nullable ShadowTotals shadow) {
    static ReplicaView of(Replica replica) {
        Replica.LastCycle last = replica.last();
        Replica.Balances balances = replica.balances();
        return new ReplicaView(
                replica.name(),
                replica.incarnations().current(),
                last.number(),
                last.at(),
                last.outcome() == Replica.Outcome.PLANNING ? "a plan is being made" : last.reason(),
                replica.inFlight(),
                balances.predicted(),
                balances.counted(),
                balances.measured(),
                replica.shadow());
    }
}
