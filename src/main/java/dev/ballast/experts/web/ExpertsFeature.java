package dev.ballast.experts.web;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.job.Feature;
import dev.ballast.job.FeatureStatus;
import dev.ballast.platform.Words;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.springframework.stereotype.Component;

/** Puts a job's expert balancing into words and gauges. */
@Component
class ExpertsFeature implements Feature {

    private static final double POOR_BALANCE = 0.7;

    private final ExpertStore store;
    private final Clock clock;

    ExpertsFeature(ExpertStore store, Clock clock) {
        this.store = store;
        this.clock = clock;
    }

    @Override
    public String name() {
        return ExpertJob.FEATURE;
    }

    @Override
    public FeatureStatus status(String name) {
        return store.read(name, this::status);
    }

    private FeatureStatus status(ExpertJob job) {
        ExpertStatus status = ExpertStatus.of(job, store);
        String none = status.window().tokens() == 0 ? "no load yet" : "no complete window yet";
        String balance = status.balance() == null ? none : String.format(Locale.ROOT, "balance %.3f", status.balance());
        String summary = balance + " on " + Words.count(status.ranks(), "rank")
                + (status.settings().shadow() ? "; in shadow mode" : "")
                + (status.paused() ? "; automatic triggers are paused" : "");
        RearrangementView latest = status.rearrangement();
        if (latest != null && !latest.missingRanks().isEmpty() && !isSlow(latest)) {
            summary += "; " + waiting(latest);
        }
        List<String> concerns = concerns(status);
        concerns.addAll(job.delivery().concerns(job));
        return new FeatureStatus(name(), summary, concerns);
    }

    private List<String> concerns(ExpertStatus status) {
        List<String> concerns = new ArrayList<>();
        RearrangementView latest = status.rearrangement();
        if (latest != null && !latest.missingRanks().isEmpty() && isSlow(latest)) {
            concerns.add(waiting(latest));
        } else if (latest != null && latest.state() == RearrangementState.FAILED) {
            concerns.add("rearrangement " + latest.id() + " failed: " + latest.reason());
        }
        if (status.window().overdue() && !status.window().missingRanks().isEmpty()) {
            concerns.add("no load report from "
                    + Words.naming("rank", status.window().missingRanks()));
        }
        boolean unattended = status.paused() || status.settings().trigger() == TriggerMode.MANUAL;
        if (unattended
                && status.balance() != null
                && status.balance() < POOR_BALANCE
                && (latest == null || !latest.state().isInFlight())) {
            concerns.add(String.format(
                    Locale.ROOT, "the balance is %.3f, and no automatic trigger will improve it", status.balance()));
        }
        List<Integer> dead = List.copyOf(status.deadRanks().headSet(status.ranks()));
        if (!dead.isEmpty()) {
            concerns.add("running without dead " + Words.naming("rank", dead));
        }
        return concerns;
    }

    @Override
    public void measure(String name, Gauges gauges) {
        store.read(name, job -> {
            measure(name, ExpertStatus.of(job, store), gauges);
            job.delivery()
                    .metrics(job)
                    .forEach(metric -> gauges.set(
                            metric.name(),
                            metric.description(),
                            name,
                            metric.value(),
                            metric.labels().toArray(String[]::new)));
            return job;
        });
    }

    private void measure(String job, ExpertStatus status, Gauges gauges) {
        if (status.balance() != null) {
            gauges.set(
                    "ballast.experts.balance",
                    "Mean over peak rank load, of the live placement on the newest complete window; with several replicas, their mean",
                    job,
                    status.balance());
        }
        if (status.time() != null) {
            gauges.set(
                    "ballast.experts.step.microseconds",
                    "The predicted time of a layer's step; with several replicas, their mean",
                    job,
                    status.time().total());
        }
        gauges.set(
                "ballast.experts.missing.ranks",
                "Ranks that have not reported in the open window",
                job,
                status.window().reports() == 0
                        ? 0
                        : status.window().missingRanks().size());
        RearrangementView latest = status.rearrangement();
        gauges.set(
                "ballast.experts.in.flight.seconds",
                "How long the rearrangement in flight has been in its phase",
                job,
                latest != null && latest.state().isInFlight()
                        ? (double) timeInState(latest).toSeconds()
                        : 0,
                "delivery",
                status.settings().delivery().name());
    }

    private String waiting(RearrangementView latest) {
        return "rearrangement %d is waiting %s for %s to %s"
                .formatted(
                        latest.id(),
                        Words.roughly(timeInState(latest)),
                        Words.naming("rank", latest.missingRanks()),
                        latest.state() == RearrangementState.STAGING ? "stage" : "switch");
    }

    private boolean isSlow(RearrangementView latest) {
        return timeInState(latest).compareTo(FeatureStatus.HEALTHY_WAIT) > 0;
    }

    private Duration timeInState(RearrangementView latest) {
        return Duration.between(
                latest.transitions().get(latest.transitions().size() - 1).at(), clock.instant());
    }
}
