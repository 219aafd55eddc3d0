package dev.ballast.federation.store;

import static java.util.Objects.requireNonNull;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.Effects;
import dev.ballast.federation.rules.Receipt;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.waiting.Wakeups;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** A federation's effects in the server: leases, wake-ups, events and meters. */
public record FederationAnnouncer(
        Scope scope, Timers timers, Wakeups wakeups, Events events, JobMeters meters, Transactions transactions)
        implements Effects {
    public static final String DEADLINE = "federation-deadline";
    public static final String CLIENT_LEASE = "federation-client";

    /** No client can have this name. */
    public static final String ROUNDS_TOPIC = "*rounds";

    @Override
    public void setDeadline(Duration term) {
        timers.start(new Timer(scope, DEADLINE), term);
    }

    @Override
    public void cancelDeadline() {
        timers.cancel(new Timer(scope, DEADLINE));
    }

    @Override
    public void watch(Collection<String> clients, Duration lease) {
        timers.start(scope, CLIENT_LEASE, clients, lease);
    }

    @Override
    public void assigned(List<Assignment> assignments) {
        transactions.syncOnCommit();
        assignments.forEach(assignment -> wakeups.wake(new Topic(scope, assignment.client())));
        meters.count("ballast.federation.assignments", "Clients chosen", scope.job(), assignments.size());
    }

    @Override
    public void received(Receipt receipt) {
        String outcome = receipt.outcome().name().toLowerCase(Locale.ROOT);
        meters.count("ballast.federation.results", "Results received", scope.job(), 1, "outcome", outcome);
    }

    @Override
    public void dropped(int clients) {
        meters.count("ballast.federation.dropouts", "Chosen clients that fell silent or left", scope.job(), clients);
    }

    @Override
    public void closed(RoundView round) {
        wakeups.wake(new Topic(scope, ROUNDS_TOPIC));
        String state = round.state().name().toLowerCase(Locale.ROOT);
        meters.count("ballast.federation.rounds", "Rounds closed", scope.job(), 1, "state", state);
        meters.time(
                "ballast.federation.round.duration",
                "How long rounds were open",
                scope.job(),
                Duration.between(round.openedAt(), requireNonNull(round.closedAt())));
    }

    @Override
    public void ended() {
        timers.cancelAll(scope, DEADLINE);
        timers.cancelAll(scope, CLIENT_LEASE);
        wakeups.wake(scope);
    }

    @Override
    public void record(String type, String message) {
        events.record(scope, type, message);
    }
}
