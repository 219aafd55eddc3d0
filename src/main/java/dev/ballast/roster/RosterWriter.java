package dev.ballast.roster;

import static java.util.Objects.requireNonNull;

import dev.ballast.job.Jobs;
import dev.ballast.platform.Scope;
import dev.ballast.platform.lease.LeaseHandler;
import dev.ballast.platform.store.GroupCommit;
import dev.ballast.platform.store.Transactions;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Runs commands on a {@link Roster}, and commits what it decided: records, leases, events and wake-ups. */
@Configuration(proxyBeanMethods = false)
class RosterWriter {
    private static final Duration SHORT_WHILE = Duration.ofSeconds(1);

    private final RosterStore store;
    private final RosterTimers timers;
    private final Jobs jobs;
    private final Journal journal;
    private final RosterSettings settings;
    private final Clock clock;
    private final GroupCommit<Consumer<Roster>, Edit> commits;

    RosterWriter(
            RosterStore store,
            RosterTimers timers,
            Jobs jobs,
            Journal journal,
            Transactions transactions,
            RosterSettings settings,
            Clock clock) {
        this.store = store;
        this.timers = timers;
        this.jobs = jobs;
        this.journal = journal;
        this.settings = settings;
        this.clock = clock;
        commits = new GroupCommit<>(transactions, Edit::new);
    }

    /** Changes a roster that exists, together with the commands that arrive at the same time. */
    Snapshot change(String job, Consumer<Roster> command) {
        return commits.submit(Rosters.scope(job), command).result();
    }

    /** Returns once the changes that this replica has taken in so far are committed, or after a short while. */
    void awaitChanges(String job) {
        commits.awaitEarlier(Rosters.scope(job), SHORT_WHILE);
    }

    /** As {@link #change}, creating the job and its roster if need be. */
    Snapshot createOrChange(String job, Consumer<Roster> command) {
        Scope scope = Rosters.scope(job);
        return store.find(job).isPresent()
                ? change(job, command)
                : jobs.declare(scope, () -> underLock(scope, command));
    }

    @Bean
    LeaseHandler rosterMemberLeases() {
        return LeaseHandler.of(
                RosterTimers.MEMBER, (scope, names) -> underLock(scope, roster -> roster.silence(names)));
    }

    @Bean
    LeaseHandler rosterLastCalls() {
        return LeaseHandler.of(RosterTimers.LAST_CALL, (scope, holders) -> underLock(scope, Roster::endLastCall));
    }

    private Snapshot underLock(Scope scope, Consumer<Roster> command) {
        Edit edit = new Edit(scope);
        edit.apply(command).finish();
        return edit.result();
    }

    private final class Edit implements GroupCommit.Group<Consumer<Roster>, Edit> {
        private final Scope scope;
        private final RosterData before;
        private final Roster roster;
        private @Nullable Snapshot snapshot;

        Edit(Scope scope) {
            Instant now = clock.instant();
            this.scope = scope;
            snapshot = store.find(scope.job()).orElse(null);
            before = snapshot == null ? RosterData.empty(RosterSpec.undeclared(settings), now) : snapshot.data();
            roster = new Roster(before, now);
        }

        @Override
        public Edit apply(Consumer<Roster> command) {
            command.accept(roster);
            return this;
        }

        @Override
        public void finish() {
            roster.settle();
            RosterChange change = RosterChange.between(before, roster.data());
            if (snapshot == null || !change.changesNothing()) {
                snapshot = store.save(scope.job(), snapshot, change);
                timers.follow(scope, change);
                journal.announce(scope, change, roster.decisions());
            }
        }

        Snapshot result() {
            return requireNonNull(snapshot);
        }
    }
}
