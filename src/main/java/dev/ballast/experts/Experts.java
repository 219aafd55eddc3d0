package dev.ballast.experts;

import dev.ballast.experts.changes.AutoTrigger;
import dev.ballast.experts.changes.History;
import dev.ballast.experts.changes.Rearrangements;
import dev.ballast.experts.loads.LoadWindow;
import dev.ballast.experts.loads.Windows;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Layout;
import dev.ballast.experts.model.Topology;
import dev.ballast.experts.planner.Placements;
import org.springframework.stereotype.Service;

/** Reads how a job's expert balancing is doing. */
@Service
public class Experts {
    private final ExpertJobs jobs;
    private final Windows windows;
    private final History history;
    private final Rearrangements rearrangements;
    private final AutoTrigger autoTrigger;

    Experts(ExpertJobs jobs, Windows windows, History history, Rearrangements rearrangements, AutoTrigger autoTrigger) {
        this.jobs = jobs;
        this.windows = windows;
        this.history = history;
        this.rearrangements = rearrangements;
        this.autoTrigger = autoTrigger;
    }

    public ExpertStatus status(String name) {
        return jobs.read(name, this::status);
    }

    public LivePlacement placement(String name) {
        return jobs.read(name, job -> {
            Layout live = jobs.live(job);
            return new LivePlacement(
                    job.liveVersion(), live.shape().ranks(), live.topology().deadRanks(), live.placement());
        });
    }

    public WindowLoads window(String name) {
        return jobs.read(name, job -> {
            LoadWindow window = windows.current(job);
            return new WindowLoads(window.status(job), window.sums());
        });
    }

    /** The newest loads on the live placement, by layer and rank. */
    public double[][] rankLoads(String name) {
        return jobs.read(
                name,
                job -> Placements.rankLoads(
                        windows.latest(job),
                        jobs.live(job).placement(),
                        job.topology().shape().ranks()));
    }

    ExpertStatus status(ExpertJob job) {
        Topology topology = job.topology();
        Double balance = windows.recent(job, 1).stream()
                .map(loads -> jobs.live(job).balance(loads))
                .findAny()
                .orElse(null);
        return new ExpertStatus(
                job.settings(),
                topology.shape().ranks(),
                topology.deadRanks(),
                job.liveVersion(),
                balance,
                job.paused(),
                autoTrigger.nextLook(job).orElse(null),
                windows.current(job).status(job),
                history.find(job.latestChange())
                        .map(change -> rearrangements.view(job, change))
                        .orElse(null));
    }
}
