package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.ExpertJob;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A job's replicas, and how many of them Ballast is keeping balanced. */
@Schema(name = "Fleet")
public record FleetView(
        @Schema(description = "The job's mode") boolean shadow,
        long live,

        @Schema(description = "Those in shadow mode included")
        long onOwnBalancer,

        long silent,

        @Schema(description = "The replicas that have a mode of their own, with whether that is shadow mode")
        Map<String, Boolean> modes,

        List<Refused> refused,
        List<ReplicaView> replicas) {

    /** A replica whose last cycle was refused. It is stored, so its field names are stored format. */
    @Schema(name = "RefusedReplica")
    public record Refused(String name, Instant at, String reason) {}

    /** A replica's own mode. */
    @Schema(name = "ReplicaMode")
    public record Mode(
            String name,

            @Schema(description = "Null follows the job") @Nullable
            Boolean shadow,

            @Schema(description = "False if no replica of this name has been heard of")
            boolean known) {}

    static FleetView of(ExpertJob job) {
        FleetRecord record = FleetRecord.of(job);
        List<ReplicaView> all = Fleet.all(job).stream()
                .map(replica -> ReplicaView.of(job, replica))
                .toList();
        return new FleetView(
                job.settings().shadow(),
                count(all, ReplicaView.State.LIVE),
                count(all, ReplicaView.State.SHADOW) + count(all, ReplicaView.State.OWN_BALANCER),
                count(all, ReplicaView.State.SILENT),
                record.modes(),
                record.refusedLately(job),
                all);
    }

    private static long count(List<ReplicaView> all, ReplicaView.State state) {
        return all.stream().filter(replica -> replica.state() == state).count();
    }
}
