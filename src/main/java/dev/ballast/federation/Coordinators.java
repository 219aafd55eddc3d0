package dev.ballast.federation;

import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Scope;
import dev.ballast.platform.lease.LeaseHandler;
import dev.ballast.platform.lease.Leases;
import dev.ballast.platform.store.GroupCommit;
import dev.ballast.platform.store.Transactions;
import dev.ballast.platform.waiting.Wakeups;
import java.time.Clock;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Runs a federation's rules on the database, under its lock. */
@Component
class Coordinators {
    private final FederationStore store;
    private final Transactions transactions;
    private final Clock clock;
    private final Function<Scope, Effects> effects;
    private final GroupCommit<Consumer<Coordinator>, Boolean> groups;

    Coordinators(
            FederationStore store,
            Transactions transactions,
            Clock clock,
            Leases leases,
            Wakeups wakeups,
            Events events,
            JobMeters meters) {
        this.store = store;
        this.transactions = transactions;
        this.clock = clock;
        this.effects = scope -> new ServerEffects(scope, leases, wakeups, events, meters, transactions);
        this.groups = new GroupCommit<>(transactions, scope -> new Group(of(scope)));
    }

    /** For a caller that holds the lock. */
    Coordinator of(Scope scope) {
        return Coordinator.of(store.federation(scope.job()), store.ledger(scope.job()), effects(scope), clock);
    }

    Effects effects(Scope scope) {
        return effects.apply(scope);
    }

    <T> T change(String job, Function<Coordinator, T> work) {
        Scope scope = FederationStore.scope(job);
        return transactions.change(scope, () -> work.apply(of(scope)));
    }

    /** Commits with the clients' other writes, and advances the rounds once for all. Refuse before any change. */
    void changeInGroup(String job, Consumer<Coordinator> work) {
        groups.submit(FederationStore.scope(job), work);
    }

    @Bean
    LeaseHandler federationDeadlines() {
        return LeaseHandler.of(
                ServerEffects.DEADLINE, (scope, holders) -> of(scope).rounds().deadlinePassed());
    }

    @Bean
    LeaseHandler federationClientLeases() {
        return LeaseHandler.of(ServerEffects.CLIENT_LEASE, (scope, holders) -> {
            Coordinator coordinator = of(scope);
            coordinator.attendance().lose(holders);
            coordinator.rounds().advance();
        });
    }

    private record Group(Coordinator coordinator) implements GroupCommit.Group<Consumer<Coordinator>, Boolean> {
        @Override
        public Boolean apply(Consumer<Coordinator> write) {
            write.accept(coordinator);
            return true;
        }

        @Override
        public void finish() {
            coordinator.rounds().advance();
        }
    }
}
