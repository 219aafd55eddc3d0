package dev.ballast.experts.web;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.store.ExpertStore;
import org.springframework.stereotype.Service;

/** Reads how a job's expert balancing is doing. */
@Service
public class Experts {
    private final ExpertStore store;

    Experts(ExpertStore store) {
        this.store = store;
    }

    public ExpertStatus status(String name) {
        return store.read(name, job -> ExpertStatus.of(job, store));
    }

    public LivePlacement placement(String name) {
        return store.read(name, job -> {
            int ranks = job.rankSet().shape().ranks();
            DispatchTable table = job.live().table();
            return new LivePlacement(
                    job.liveVersion(),
                    ranks,
                    job.rankSet().deadRanks(),
                    job.live().experts(),
                    table == null ? null : table.bySender(ranks));
        });
    }

    public WindowLoads window(String name) {
        return store.read(
                name,
                job -> new WindowLoads(
                        Windows.open(job).status(job), Windows.open(job).sums()));
    }

    public RoutingStatus routing(String name) {
        return store.read(name, RoutingStatus::of);
    }

    /** The newest complete window, or else the open one, on the live placement, by layer and rank. */
    public double[][] rankLoads(String name) {
        return store.read(
                name,
                job -> job.settings()
                        .serving()
                        .rankLoads(
                                job.live(),
                                Windows.newestComplete(job)
                                        .orElse(Windows.open(job))
                                        .sums()));
    }
}
