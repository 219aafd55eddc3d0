package dev.ballast.experts.web;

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
        return store.read(name, ExpertStatus::of);
    }

    public LivePlacement placement(String name) {
        return store.read(
                name,
                job -> new LivePlacement(
                        job.liveVersion(),
                        job.rankSet().shape().ranks(),
                        job.rankSet().deadRanks(),
                        job.live().experts()));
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
                job -> job.live()
                        .rankLoads(
                                Windows.newestComplete(job)
                                        .orElse(Windows.open(job))
                                        .sums(),
                                job.settings().dispatch()));
    }
}
