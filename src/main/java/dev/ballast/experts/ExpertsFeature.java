package dev.ballast.experts;

import dev.ballast.experts.changes.RearrangementState;
import dev.ballast.experts.changes.RearrangementView;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.job.Feature;
import dev.ballast.job.FeatureStatus;
import dev.ballast.platform.Words;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.stereotype.Component;

/** Puts a job's expert balancing into words and gauges. */
@Component
class ExpertsFeature implements Feature {
    private final ExpertJobs jobs;
    private final Experts experts;
    private final ObjectProvider<EngineConcerns> engines;
    private final Clock clock;

    ExpertsFeature(ExpertJobs jobs, Experts experts, ObjectProvider<EngineConcerns> engines, Clock clock) {
        this.jobs = jobs;
        this.experts = experts;
        this.engines = engines;
        this.clock = clock;
    }

    @Override
    public String name() {
        return ExpertJob.FEATURE;
    }

    @Override
    public FeatureStatus status(String name) {
        ExpertJob job = jobs.get(ExpertJob.scope(name));
        ExpertStatus status = experts.status(job);
        String balance =
                status.balance() == null ? "no load yet" : String.format(Locale.ROOT, "balance %.3f", status.balance());
        String summary = balance + " on " + Words.count(status.ranks(), "rank")
                + (status.paused() ? "; automatic triggers are paused" : "");
        List<String> concerns = concerns(status);
        engines.forEach(engine -> concerns.addAll(engine.of(job)));
        return new FeatureStatus(name(), summary, concerns);
    }

    private List<String> concerns(ExpertStatus status) {
        List<String> concerns = new ArrayList<>();
        RearrangementView change = status.rearrangement();
        if (change != null && !change.missingRanks().isEmpty()) {
            concerns.add("waiting %s for %s to %s"
                    .formatted(
                            Words.roughly(timeInState(change)),
                            Words.naming("rank", change.missingRanks()),
                            change.state() == RearrangementState.STAGING ? "stage" : "switch"));
        } else if (change != null && change.state() == RearrangementState.FAILED) {
            concerns.add("rearrangement " + change.id() + " failed: " + change.reason());
        }
        if (status.window().overdue() && !status.window().missingRanks().isEmpty()) {
            concerns.add("no load report from "
                    + Words.naming("rank", status.window().missingRanks()));
        }
        List<Integer> dead = List.copyOf(status.deadRanks().headSet(status.ranks()));
        if (!dead.isEmpty()) {
            concerns.add("running without dead " + Words.naming("rank", dead));
        }
        return concerns;
    }

    @Override
    public void measure(Gauges gauges) {
        for (ExpertJob job : jobs.all()) {
            ExpertStatus status = experts.status(job);
            if (status.balance() != null) {
                gauges.set(
                        "ballast.experts.balance",
                        "Mean over peak rank load, of the live placement on the newest loads",
                        job.name(),
                        status.balance());
            }
            gauges.set(
                    "ballast.experts.missing.ranks",
                    "Ranks that have not reported in the open window",
                    job.name(),
                    status.window().reports() == 0
                            ? 0
                            : status.window().missingRanks().size());
            RearrangementView change = status.rearrangement();
            gauges.set(
                    "ballast.experts.in.flight.seconds",
                    "How long the rearrangement in flight has been in its phase",
                    job.name(),
                    change != null && change.state().isInFlight()
                            ? (double) timeInState(change).toSeconds()
                            : 0);
        }
    }

    private Duration timeInState(RearrangementView change) {
        return Duration.between(
                change.transitions().get(change.transitions().size() - 1).at(), clock.instant());
    }
}
