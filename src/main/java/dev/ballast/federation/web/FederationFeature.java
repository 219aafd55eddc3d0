package dev.ballast.federation.web;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.rules.Client;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.rules.RoundState;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.job.Feature;
import dev.ballast.job.FeatureStatus;
import dev.ballast.job.JobOutcome;
import dev.ballast.platform.Words;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** A federation's line in the job list, and its gauges. */
@Component
class FederationFeature implements Feature {
    /** A late client that has not been chosen for this many rounds is taken to have gone. */
    private static final int RECENT_ROUNDS = 100;

    private final FederationStore store;
    private final FederationViews views;
    private final Clock clock;

    FederationFeature(FederationStore store, FederationViews views, Clock clock) {
        this.store = store;
        this.views = views;
        this.clock = clock;
    }

    @Override
    public String name() {
        return FederationStore.FEATURE;
    }

    @Override
    public FeatureStatus status(String job) {
        FederationView view = views.view(store.federation(job));
        return new FeatureStatus(name(), summary(view), concerns(view), outcome(view));
    }

    private static @Nullable JobOutcome outcome(FederationView view) {
        // A federation with no number of rounds has no other way to end well than to be told.
        boolean cutShort = (OperatorCalls.TOLD_TO_FINISH.equals(view.endReason())
                        || OperatorCalls.STOPPED.equals(view.endReason()))
                && view.settings().rounds() != null
                && view.completedRounds() < view.settings().rounds();
        return switch (view.state()) {
            case FINISHED -> cutShort ? JobOutcome.CANCELLED : JobOutcome.SUCCEEDED;
            case FAILED -> JobOutcome.FAILED;
            case WAITING, RUNNING, AGGREGATING, PAUSED -> null;
        };
    }

    @Override
    public void measure(String job, Gauges gauges) {
        store.federations().findById(job).ifPresent(federation -> {
            for (FederationState state : FederationState.values()) {
                gauges.set(
                        "ballast.federation.state",
                        "1 for the job's state",
                        job,
                        state == federation.state() ? 1 : 0,
                        "state",
                        state.name().toLowerCase(Locale.ROOT));
            }
            gauges.set(
                    "ballast.federation.completed.rounds",
                    "Rounds that reached their quorum",
                    job,
                    federation.completedRounds());
            gauges.set(
                    "ballast.federation.empty.rounds",
                    "Rounds in a row below the quorum",
                    job,
                    federation.emptyRounds());
            FederationView.Census census =
                    FederationView.Census.of(store.clients().census(job));
            Map.of(
                            "idle",
                            census.idle(),
                            "training",
                            census.training(),
                            "offline",
                            census.offline(),
                            "excluded",
                            census.excluded())
                    .forEach((state, count) ->
                            gauges.set("ballast.federation.clients", "Registered clients", job, count, "state", state));
            store.rounds()
                    .findFirstByJobAndStateOrderByNumberDesc(job, RoundState.COMPLETED)
                    .ifPresent(round -> measure(gauges, job, round.view()));
        });
    }

    private static void measure(Gauges gauges, String job, RoundView round) {
        if (round.loss() != null) {
            gauges.set("ballast.federation.loss", "The last completed round's training loss", job, round.loss());
        }
        if (round.accuracy() != null) {
            gauges.set(
                    "ballast.federation.accuracy",
                    "The last completed round's training accuracy",
                    job,
                    round.accuracy());
        }
    }

    private static String summary(FederationView view) {
        RoundView round = view.round();
        if (view.state().ended()) {
            return (view.state() == FederationState.FAILED ? "failed" : "finished") + " after "
                    + Words.count(view.completedRounds(), "completed round");
        }
        if (view.state() == FederationState.PAUSED) {
            return "paused after " + Words.count(view.completedRounds(), "completed round");
        }
        if (view.state() == FederationState.AGGREGATING) {
            return "waiting for the aggregator to publish the model of round " + view.awaitedRound();
        }
        if (round != null && round.state() == RoundState.OPEN) {
            return "round " + round.number() + " has " + round.counted() + " of "
                    + Words.count(requireNonNullElse(round.target(), round.counted() + round.training()), "result");
        }
        if (view.settings().driver() == FederationSettings.Driver.FRAMEWORK) {
            return "waiting for the framework to open round " + (round == null ? 1 : round.number() + 1);
        }
        if (round != null) {
            return "resuming, with " + view.clients().idle() + " of "
                    + Words.count(view.settings().clientsToResume(), "client") + " back";
        }
        int admitted = view.clients().registered() - view.clients().excluded();
        return admitted + " of " + Words.count(view.settings().minClients(), "client")
                + (view.settings().minClients() == 1 ? " has" : " have") + " registered";
    }

    private List<String> concerns(FederationView view) {
        if (view.state().ended()) {
            return view.state() == FederationState.FAILED ? List.of(requireNonNull(view.endReason())) : List.of();
        }
        List<String> concerns = new ArrayList<>();
        if (view.emptyRounds() > 0) {
            concerns.add(
                    Words.count(view.emptyRounds(), "round") + " in a row closed below the quorum; the job fails at "
                            + view.settings().maxEmptyRounds());
        }
        RoundView round = view.round();
        if (round == null && view.clients().excluded() > 0) {
            concerns.add(
                    "the label filter excludes " + Words.count(view.clients().excluded(), "client"));
        }
        List<String> late =
                round == null ? List.of() : store.clients().habituallyLate(view.job(), round.number() - RECENT_ROUNDS);
        if (!late.isEmpty()) {
            concerns.add("the model lacks the data of %s, late %d times in a row or more; raise %s"
                    .formatted(Words.naming("client", late), Client.HABITUALLY_LATE, cureForLateness(view.settings())));
        }
        Instant now = clock.instant();
        Duration left = Duration.between(now, requireNonNullElse(view.deadline(), now));
        if (view.state() == FederationState.WAITING && view.deadline() != null) {
            stalledStart(view, left).ifPresent(concerns::add);
        }
        if (view.state() == FederationState.AGGREGATING) {
            Duration waited = view.settings().modelDeadline().minus(left);
            if (waited.compareTo(left) > 0) {
                concerns.add("waiting " + Words.roughly(waited) + " for the aggregator to publish the model of round "
                        + view.awaitedRound());
            }
        }
        if (round != null && view.state() == FederationState.RUNNING) {
            Duration open = Duration.between(round.openedAt(), now);
            int training = view.settings().asynchronous() ? view.clients().training() : round.training();
            if (view.settings().asynchronous() ? training == 0 : round.counted() + training < round.quorum()) {
                concerns.add("round " + round.number() + " has too few clients for its quorum of " + round.quorum());
            } else if (open.compareTo(left) > 0) {
                concerns.add("waiting " + Words.roughly(open) + " for " + waitedFor(view, training));
            }
        }
        return concerns;
    }

    private static String cureForLateness(FederationSettings settings) {
        if (settings.asynchronous()) {
            return "maxStaleness";
        }
        return settings.overSelection() > 1 ? "roundDeadline, or set overSelection to 1" : "roundDeadline";
    }

    /** A framework works between its rounds, so it gets half of its deadline, as an aggregator does. */
    private static Optional<String> stalledStart(FederationView view, Duration left) {
        FederationSettings settings = view.settings();
        Duration waited = settings.startDeadline().minus(left);
        boolean framework = settings.driver() == FederationSettings.Driver.FRAMEWORK;
        if (waited.compareTo(framework ? left : FeatureStatus.HEALTHY_WAIT) <= 0) {
            return Optional.empty();
        }
        FederationView.Census clients = view.clients();
        int lacking = view.round() == null
                ? settings.minClients() - (clients.registered() - clients.excluded())
                : settings.clientsToResume() - clients.idle();
        String awaited = framework
                ? "the framework to open a round"
                : Words.count(lacking, "more client")
                        + (clients.offline() == 0 ? "" : ", with " + clients.offline() + " offline");
        return Optional.of("waiting %s for %s; the job fails in %s"
                .formatted(Words.roughly(waited), awaited, Words.roughly(left)));
    }

    private static String waitedFor(FederationView view, int training) {
        return training > view.waitingFor().size()
                ? Words.count(training, "client")
                : Words.naming("client", view.waitingFor());
    }
}
