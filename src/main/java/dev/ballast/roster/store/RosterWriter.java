package dev.ballast.roster.store;

import static java.util.Objects.requireNonNull;

import dev.ballast.job.Jobs;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.roster.rules.Roster;
import dev.ballast.roster.rules.RosterChange;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import java.time.Clock;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Runs commands on a {@link Roster}, and commits what it decided: records, timers, events and wake-ups. */
@Configuration(proxyBeanMethods = false)
public class RosterWriter {

    private final RosterStore store;
    private final RosterTimers timers;
    private final ProgressRows progress;
    private final Jobs jobs;
    private final RosterAnnouncer announcer;
    private final RosterProperties properties;
    private final Clock clock;
    private final GroupCommit<Consumer<Roster>, Edit> commits;

    RosterWriter(
            RosterStore store,
            RosterTimers timers,
            ProgressRows progress,
            Jobs jobs,
            RosterAnnouncer announcer,
            Transactions transactions,
            RosterProperties properties,
            Clock clock) {
        this.store = store;
        this.timers = timers;
        this.progress = progress;
        this.jobs = jobs;
        this.announcer = announcer;
        this.properties = properties;
        this.clock = clock;
        commits = new GroupCommit<>(transactions, Edit::new);
    }

    /** Changes a roster that exists, together with the commands that arrive at the same time. */
    public Snapshot change(String job, Consumer<Roster> command) {
        return commits.submit(RosterStore.scope(job), command).result();
    }

    /** As {@link #change}, creating the job and its roster if need be. */
    public Snapshot createOrChange(String job, Consumer<Roster> command) {
        Scope scope = RosterStore.scope(job);
        return store.find(job).isPresent()
                ? change(job, command)
                : jobs.declare(scope, () -> underLock(scope, command));
    }

    /** Gives the job a roster, of no declared size, unless it has one. */
    public void ensure(String job) {
        if (store.find(job).isEmpty()) {
            createOrChange(job, roster -> {});
        }
    }

    @Bean
    TimerHandler rosterMemberLeases() {
        return new TimerHandler(
                RosterTimers.MEMBER, (scope, names) -> underLock(scope, roster -> roster.silence(names)));
    }

    @Bean
    TimerHandler rosterLastCalls() {
        return new TimerHandler(RosterTimers.LAST_CALL, (scope, holders) -> underLock(scope, Roster::endLastCall));
    }

    @Bean
    TimerHandler rosterRollCalls() {
        return new TimerHandler(RosterTimers.ROLL_CALL, (scope, holders) -> underLock(scope, Roster::endRollCall));
    }

    @Bean
    TimerHandler rosterDrains() {
        return new TimerHandler(RosterTimers.DRAIN, (scope, holders) -> underLock(scope, Roster::endDrain));
    }

    Snapshot underLock(Scope scope, Consumer<Roster> command) {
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
            before = snapshot == null
                    ? RosterData.empty(RosterSettings.undeclared(properties.lastCall(), properties.lease()), now)
                    : snapshot.data();
            roster = new Roster(before, generation -> progress.progress(scope.job(), generation), now);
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
                Snapshot old = snapshot;
                snapshot = store.save(scope.job(), old, change);
                timers.follow(scope, change);
                if (change.formed()) {
                    progress.save(
                            scope.job(),
                            change.after().generation().number(),
                            timers.beginProgress(scope, change.after()));
                }
                announcer.announce(
                        scope,
                        change,
                        roster,
                        old != null && snapshot.attendance().noticesDifferFrom(old.attendance()));
            }
        }

        Snapshot result() {
            return requireNonNull(snapshot);
        }
    }
}
