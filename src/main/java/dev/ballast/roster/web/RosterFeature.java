package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.job.Feature;
import dev.ballast.job.FeatureStatus;
import dev.ballast.job.JobOutcome;
import dev.ballast.roster.rules.Phase;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.progress.Training;
import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.Goodput;
import dev.ballast.roster.rules.supervision.Outcome;
import dev.ballast.roster.rules.supervision.Run;
import dev.ballast.roster.store.ProgressRows;
import dev.ballast.roster.store.RosterStore;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

@Component
class RosterFeature implements Feature {
    private final Rosters rosters;
    private final RosterStore store;
    private final ProgressRows progress;
    private final Clock clock;

    RosterFeature(Rosters rosters, RosterStore store, ProgressRows progress, Clock clock) {
        this.progress = progress;
        this.rosters = rosters;
        this.store = store;
        this.clock = clock;
    }

    @Override
    public String name() {
        return RosterStore.FEATURE;
    }

    @Override
    public FeatureStatus status(String job) {
        // The job may be deleted while a list of jobs is being read.
        return rosters.find(job)
                .map(view -> new FeatureStatus(name(), summary(view), view.concerns(), outcome(view)))
                .orElseGet(() -> new FeatureStatus(name(), "deleted", List.of()));
    }

    private static String summary(RosterView view) {
        boolean stepping = view.state().hasGeneration() && view.step() != null;
        return view.summary() + (stepping ? "; at step " + view.step() : "");
    }

    private static @Nullable JobOutcome outcome(RosterView view) {
        if (view.state() == RosterState.HANDED_OFF) {
            return JobOutcome.HANDED_OFF;
        }
        return view.outcome() == null ? null : JobOutcome.valueOf(view.outcome().name());
    }

    @Override
    public void measure(String job, Gauges gauges) {
        store.head(job).ifPresent(head -> {
            measureRun(gauges, job, head);
            for (MemberState state : MemberState.values()) {
                gauges.set(
                        "ballast.roster.members",
                        "Members in each state",
                        job,
                        head.members().getOrDefault(state, 0),
                        "state",
                        state.name().toLowerCase(Locale.ROOT));
            }
            Phase phase = head.phase();
            boolean waiting =
                    phase.state() == RosterState.FORMING && head.members().containsKey(MemberState.WAITING);
            gauges.set("ballast.roster.generation", "The latest generation", job, (double) head.generation());
            gauges.set("ballast.roster.missing", "Members that the next generation still needs", job, head.missing());
            gauges.set(
                    "ballast.roster.waiting.seconds",
                    "How long members have been waiting for a generation",
                    job,
                    waiting
                            ? (double) Duration.between(phase.since(), clock.instant())
                                    .toSeconds()
                            : 0);
        });
    }

    private void measureRun(Gauges gauges, String job, RosterStore.Head head) {
        Training training = progress.training(job, head.generation());
        Run run = head.phase().run();
        Instant now = clock.instant();
        for (Outcome outcome : Outcome.values()) {
            gauges.set(
                    "ballast.roster.outcome",
                    "1 for the way in which the run ended",
                    job,
                    run.outcome() == outcome ? 1 : 0,
                    "outcome",
                    outcome.name().toLowerCase(Locale.ROOT));
        }
        gauges.set("ballast.roster.recent.failures", "Failures within the last hour", job, (double)
                run.recentFailures(now));
        gauges.set(
                "ballast.roster.hung",
                "Members that are named as hung",
                job,
                run.alarms().hung().size());
        gauges.set(
                "ballast.roster.stragglers",
                "Members that hold up the others",
                job,
                run.alarms().stragglers().size());
        Goodput goodput =
                run.goodput(requireNonNullElse(head.formedAt(), head.phase().since()), training, now);
        if (goodput != null) {
            gauges.set("ballast.roster.training.seconds", "The run's time in training", job, goodput.trainingSeconds());
            gauges.set(
                    "ballast.roster.unmeasured.seconds",
                    "The run's time of which nothing was reported",
                    job,
                    goodput.unmeasuredSeconds());
            for (Cause cause : Cause.values()) {
                gauges.set(
                        "ballast.roster.lost.seconds",
                        "The run's other time, by cause",
                        job,
                        goodput.lostSeconds().getOrDefault(cause, 0.0),
                        "cause",
                        cause.name().toLowerCase(Locale.ROOT));
            }
        }
    }
}
