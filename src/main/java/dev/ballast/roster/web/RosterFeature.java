package dev.ballast.roster.web;

import dev.ballast.job.Feature;
import dev.ballast.job.FeatureStatus;
import dev.ballast.roster.rules.MemberState;
import dev.ballast.roster.rules.Roster;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.store.RosterStore;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.springframework.stereotype.Component;

@Component
class RosterFeature implements Feature {
    private final Rosters rosters;
    private final RosterStore store;
    private final Clock clock;

    RosterFeature(Rosters rosters, RosterStore store, Clock clock) {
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
                .map(view -> new FeatureStatus(name(), view.summary(), view.concerns()))
                .orElseGet(() -> new FeatureStatus(name(), "deleted", List.of()));
    }

    @Override
    public void measure(String job, Gauges gauges) {
        store.head(job).ifPresent(head -> {
            for (MemberState state : MemberState.values()) {
                gauges.set(
                        "ballast.roster.members",
                        "Members in each state",
                        job,
                        head.members().getOrDefault(state, 0),
                        "state",
                        state.name().toLowerCase(Locale.ROOT));
            }
            Roster.Progress progress = head.progress();
            boolean waiting =
                    progress.state() == RosterState.FORMING && head.members().containsKey(MemberState.WAITING);
            gauges.set("ballast.roster.generation", "The latest generation", job, (double) head.generation());
            gauges.set("ballast.roster.missing", "Members that the next generation still needs", job, head.missing());
            gauges.set(
                    "ballast.roster.waiting.seconds",
                    "How long members have been waiting for a generation",
                    job,
                    waiting
                            ? (double) Duration.between(progress.since(), clock.instant())
                                    .toSeconds()
                            : 0);
        });
    }
}
