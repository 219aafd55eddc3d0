package dev.ballast.federation.store;

import dev.ballast.federation.rules.Effects;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Wakeups;
import java.time.Clock;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Runs a federation's rules on the database, under its lock. */
@Component
public class FederationWriter {
    private final FederationStore store;
    private final Transactions transactions;
    private final Clock clock;
    private final Function<Scope, Effects> effects;
    private final GroupCommit<Consumer<FederationRules>, Boolean> groups;

    FederationWriter(
            FederationStore store,
            Transactions transactions,
            Clock clock,
            Timers timers,
            Wakeups wakeups,
            Events events,
            JobMeters meters) {
        this.store = store;
        this.transactions = transactions;
        this.clock = clock;
        this.effects = scope -> new FederationAnnouncer(scope, timers, wakeups, events, meters, transactions);
        this.groups = new GroupCommit<>(transactions, scope -> new Group(of(scope)));
    }

    /** For a caller that holds the lock. */
    public FederationRules of(Scope scope) {
        return FederationRules.of(store.federation(scope.job()), store.records(scope.job()), effects(scope), clock);
    }

    public Effects effects(Scope scope) {
        return effects.apply(scope);
    }

    public <T> T change(String job, Function<FederationRules, T> work) {
        Scope scope = FederationStore.scope(job);
        return transactions.change(scope, () -> work.apply(of(scope)));
    }

    /** Commits with the clients' other writes, and advances the rounds once for all. Refuse before any change. */
    public void changeInGroup(String job, Consumer<FederationRules> work) {
        groups.submit(FederationStore.scope(job), work);
    }

    @Bean
    TimerHandler federationDeadlines() {
        return new TimerHandler(
                FederationAnnouncer.DEADLINE,
                (scope, holders) -> of(scope).rounds().deadlinePassed());
    }

    @Bean
    TimerHandler federationClientLeases() {
        return new TimerHandler(FederationAnnouncer.CLIENT_LEASE, (scope, holders) -> {
            FederationRules rules = of(scope);
            rules.enrolment().lose(holders);
            rules.rounds().advance();
        });
    }

    private record Group(FederationRules rules) implements GroupCommit.Group<Consumer<FederationRules>, Boolean> {
        @Override
        public Boolean apply(Consumer<FederationRules> write) {
            write.accept(rules);
            return true;
        }

        @Override
        public void finish() {
            rules.rounds().advance();
        }
    }
}
