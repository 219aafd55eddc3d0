package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.Deployment;
import dev.ballast.experts.rules.ExpertJob;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a job knows of its replicas by name, whether or not it has their cycles. It is stored as a JSON document, so its
 * field names are stored format.
 *
 * @param modes the replicas that do not follow the job's mode, with whether they are in shadow mode
 * @param refused the newest last
 * @param served the model and phase that the job's loads are of
 */
record FleetRecord(Map<String, Boolean> modes, List<FleetView.Refused> refused, Deployment served) {
    private static final long ONLY = 0;
    private static final int REFUSALS_KEPT = 64;

    static FleetRecord of(ExpertJob job) {
        return job.table(FleetRecord.class).find(ONLY).orElse(new FleetRecord(Map.of(), List.of(), Deployment.UNKNOWN));
    }

    void save(ExpertJob job) {
        if (!equals(of(job))) {
            job.table(FleetRecord.class).put(ONLY, this);
        }
    }

    /** A replica that was refused once and never came back is forgotten like any other. */
    List<FleetView.Refused> refusedLately(ExpertJob job) {
        Instant since = job.now().minus(Fleet.timeout(job.settings()));
        return refused.stream().filter(each -> each.at().isAfter(since)).toList();
    }

    FleetRecord withMode(String name, @Nullable Boolean shadow) {
        Map<String, Boolean> changed = new TreeMap<>(modes);
        changed.compute(name, (same, before) -> shadow);
        return new FleetRecord(changed, refused, served);
    }

    FleetRecord withNoneLive() {
        Map<String, Boolean> changed = new TreeMap<>(modes);
        changed.values().removeIf(shadow -> !shadow);
        return new FleetRecord(changed, refused, served);
    }

    FleetRecord with(FleetView.Refused refusal) {
        List<FleetView.Refused> all = new ArrayList<>(withoutRefusal(refusal.name()).refused);
        all.add(refusal);
        return new FleetRecord(modes, all.subList(Math.max(0, all.size() - REFUSALS_KEPT), all.size()), served);
    }

    FleetRecord withoutRefusal(String name) {
        return new FleetRecord(
                modes,
                refused.stream().filter(each -> !each.name().equals(name)).toList(),
                served);
    }

    FleetRecord serving(Deployment deployment) {
        return new FleetRecord(modes, refused, deployment);
    }
}
