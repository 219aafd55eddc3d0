package dev.ballast.experts.trial;

import dev.ballast.experts.delivery.engine.FleetView;
import dev.ballast.experts.delivery.engine.ReplicaView;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Chooses the replicas of a new trial, and refuses one that could never reach a verdict. */
final class Entrants {
    private Entrants() {}

    /** Empty for all. */
    static List<String> choose(ExpertJob job, FleetView fleet, @Nullable List<String> named) {
        requireAutomatic(job);
        List<String> able = fleet.replicas().stream()
                .filter(replica ->
                        replica.state() != ReplicaView.State.SILENT && !Boolean.TRUE.equals(replica.pinned()))
                .map(ReplicaView::name)
                .toList();
        if (able.isEmpty()) {
            throw Refusal.conflict(
                    "job '%s' has no replica that could take part, which is one that sends cycles and is not set to shadow mode",
                    job.name());
        }
        if (named != null) {
            named.stream().filter(name -> !able.contains(name)).findFirst().ifPresent(name -> {
                throw Refusal.conflict(
                        "replica '%.128s' is unknown, silent or set to shadow mode; %s could take part",
                        name, Words.list(able));
            });
            return named.stream().distinct().toList();
        }
        if (!fleet.shadow() || !fleet.modes().containsValue(false)) {
            return List.of();
        }
        // Whoever has made canaries is not ready to have Ballast move the other replicas.
        List<String> canaries = able.stream().filter(fleet.modes()::containsKey).toList();
        if (canaries.isEmpty()) {
            throw Refusal.conflict(
                    "the job's canaries send no cycles; make another replica live, or name the trial's replicas");
        }
        return canaries;
    }

    private static void requireAutomatic(ExpertJob job) {
        if (job.settings().delivery() != DeliveryMode.ENGINE) {
            throw Refusal.conflict(
                    "a trial needs an engine with a balancer of its own, and job '%s' has delivery %s, not ENGINE",
                    job.name(), job.settings().delivery());
        }
        if (job.paused() || job.settings().trigger() != TriggerMode.AUTO) {
            throw Refusal.conflict(
                    "Ballast would move nothing in a trial, as job '%s' %s",
                    job.name(), job.paused() ? "is paused; resume it" : "has the trigger MANUAL; set it to AUTO");
        }
    }
}
