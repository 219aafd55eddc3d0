package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElseGet;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.Tenure;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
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

        @Schema(description = "What its counts of that time give on its placement, under its dispatch") @Nullable
        Double balance,

        @Schema(description = "What its ranks really had, if it sent `rankLoads`") @Nullable
        Double measuredBalance,

        @Schema(description = "In shadow mode, or as it stood when that ended") @Nullable
        ShadowTotals shadow,

        State state,

        @Schema(description = "Its own `shadow` setting. Null follows the job") @Nullable
        Boolean pinned,

        @Schema(description = "What needs an operator's attention") @Nullable
        String concern,

        int ranks,
        int slots,
        int nodes,
        Deployment deployment,

        @Schema(description = "Null while its plans are for balance") @Nullable
        Costs costs,

        @Schema(description = "Why they are, if something was said of the costs")
        List<String> notes,

        @Schema(description = "Whether it dispatches by a table of Ballast's")
        boolean hasTable,

        @Schema(description = "Whether it is the one that samples routing")
        boolean samples,

        @Schema(description = "The predicted microseconds of a layer's step, for its counts on its placement") @Nullable
        StepTime time,

        @Schema(description = "How long it stood still for its last move, if it said") @Nullable
        Double stallSeconds,

        @Schema(description = "The rearrangement that its rollback would undo") @Nullable
        Long lastMove) {

    /** Who is balancing it. */
    @Schema(name = "ReplicaState")
    public enum State {
        /** It has sent no cycle since it asked for a placement to start on. */
        STARTING,
        LIVE,
        SHADOW,
        /** It is not in shadow mode, but Ballast is not balancing it just now. */
        OWN_BALANCER,
        SILENT;

        static State of(ExpertJob job, Replica replica) {
            if (Fleet.isSilent(job, replica)) {
                return SILENT;
            }
            if (replica.isStarting()) {
                return STARTING;
            }
            return switch (replica.last.outcome()) {
                case SHADOWED -> SHADOW;
                case OWN_BALANCER -> OWN_BALANCER;
                default -> LIVE;
            };
        }
    }

    static ReplicaView of(ExpertJob job, Replica replica) {
        Replica.LastCycle last = replica.last;
        Shape shape = requireNonNullElseGet(
                replica.shape, () -> Fleet.held(job, replica).shape());
        Serving serving = replica.serving(job);
        Tenure.Stall stall = replica.tenure.stall();
        return new ReplicaView(
                replica.name,
                replica.incarnations.current(),
                Math.max(0, last.number()),
                last.at(),
                replica.isPlanning() ? "a plan is being made" : last.reason(),
                replica.inFlight,
                replica.balances.predicted(),
                replica.balances.counted(),
                replica.balances.measured(),
                replica.shadow,
                State.of(job, replica),
                FleetRecord.of(job).modes().get(replica.name),
                FleetHealth.concern(job, replica).orElse(null),
                shape.ranks(),
                shape.slots(),
                shape.nodes(),
                replica.deployment,
                serving.costs(shape),
                serving.notes(shape),
                replica.hasTable,
                replica.samples,
                replica.time,
                stall == null ? null : stall.seconds(),
                replica.lastMove);
    }
}
