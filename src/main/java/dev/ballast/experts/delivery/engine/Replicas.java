package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.web.RearrangementView;
import dev.ballast.experts.web.Rearrangements;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What operators do with replicas. */
@Service
public class Replicas {
    private final ExpertStore store;
    private final ExpertWriter writer;
    private final Rearrangements rearrangements;

    Replicas(ExpertStore store, ExpertWriter writer, Rearrangements rearrangements) {
        this.store = store;
        this.writer = writer;
        this.rearrangements = rearrangements;
    }

    /** Empty for a job with another delivery. */
    public FleetView fleet(String name) {
        return store.read(name, FleetView::of);
    }

    public List<ReplicaView> list(String name) {
        return fleet(name).replicas();
    }

    public ReplicaView show(String name, String replica) {
        return store.read(name, job -> ReplicaView.of(job, Fleet.require(job, replica)));
    }

    /** The job's newest loads on what the replica holds, by layer and rank. */
    public double[][] rankLoads(String name, String replica) {
        return store.read(name, job -> {
            Replica found = Fleet.require(job, replica);
            return found.serving(job)
                    .rankLoads(Fleet.held(job, found), Windows.newest(job).sums());
        });
    }

    /** Null follows the job. */
    public FleetView.Mode setMode(String name, String replica, @Nullable Boolean shadow) {
        Names.check("replica", replica);
        return writer.change(name, job -> {
            EngineDelivery.require(job);
            Modes.set(job, replica, shadow);
            return new FleetView.Mode(replica, shadow, Fleet.find(job, replica).isPresent());
        });
    }

    public RearrangementView rollback(String name, String replica, boolean dryRun, boolean pause) {
        Long lastMove = show(name, replica).lastMove();
        if (lastMove == null) {
            throw Refusal.conflict("replica %s has carried out no plan, so there is nothing to roll back", replica);
        }
        return rearrangements.rollback(name, lastMove, dryRun, pause, null);
    }

    public void forget(String name, String replica) {
        forget(name, replica, null);
    }

    /** A replica deletes itself as it stops, so its mode stays, and a later incarnation is spared. */
    void forget(String name, String replica, @Nullable String incarnation) {
        writer.run(name, job -> {
            Fleet.find(job, replica)
                    .filter(found -> incarnation == null || incarnation.equals(found.incarnations.current()))
                    .ifPresent(found ->
                            Fleet.forget(job, found, incarnation == null ? "it was deleted" : "it has stopped"));
            FleetRecord.of(job).withoutRefusal(replica).save(job);
        });
    }
}
