package dev.ballast.federation;

import dev.ballast.platform.Names;
import dev.ballast.platform.lease.Lease;
import dev.ballast.platform.lease.Leases;
import dev.ballast.platform.store.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Instant;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Reads federated jobs, for the API and the console. */
@Service
public class FederationViews {
    private static final int NAMED_CLIENTS = 100;

    private final FederationStore store;
    private final Transactions transactions;
    private final Leases leases;

    FederationViews(FederationStore store, Transactions transactions, Leases leases) {
        this.store = store;
        this.transactions = transactions;
        this.leases = leases;
    }

    public FederationView show(String job) {
        return transactions.read(() -> view(store.federation(job)));
    }

    /** Newest first. */
    public Page<RoundView> rounds(String job, Paging paging) {
        int before = (int) Math.max(0, Math.min(paging.beforeId(), Integer.MAX_VALUE));
        return read(
                job,
                federation -> Page.of(
                        store.rounds().findByJobAndNumberLessThanOrderByNumberDesc(job, before, paging.fetch()),
                        paging,
                        Round::number,
                        Round::view));
    }

    public RoundView round(String job, int number) {
        return transactions.read(() -> store.round(job, number).view());
    }

    /** By client. */
    public Page<Assignment> assignments(String job, int round, Paging paging) {
        return transactions.read(() -> Page.of(
                store.assignments()
                        .after(
                                job,
                                store.round(job, round).number(),
                                paging.afterName(),
                                paging.fetch().max()),
                paging,
                Assignment::client,
                Function.identity()));
    }

    /** By id. */
    public Page<FederatedClientView> clients(String job, Paging paging) {
        return read(
                job,
                federation -> Page.of(
                        store.clients()
                                .after(job, paging.afterName(), paging.fetch().max()),
                        paging,
                        Client::id,
                        new Explainer(federation, store.ledger(job))::view));
    }

    public FederatedClientView client(String job, String id) {
        return read(
                job,
                federation -> store.clients()
                        .find(job, Names.check("client", id))
                        .map(new Explainer(federation, store.ledger(job))::view)
                        .orElseThrow(() -> Coordinator.unregistered(job, id)));
    }

    public Participation participation(String job) {
        return read(job, federation -> Participation.of(store.clients().participation(job)));
    }

    /** Call it in a transaction. */
    FederationView view(Federation federation) {
        String job = federation.job();
        Ledger ledger = store.ledger(job);
        return new FederationView(
                job,
                federation.state(),
                federation.endReason(),
                federation.completedRounds(),
                federation.emptyRounds(),
                ledger.round(federation.round()).map(Round::view).orElse(null),
                deadline(job),
                ledger.training(federation.round()).stream()
                        .limit(NAMED_CLIENTS)
                        .map(Assignment::client)
                        .toList(),
                FederationView.Census.of(store.clients().census(job)),
                federation.settings());
    }

    @Nullable
    Instant deadline(String job) {
        return leases.expiry(new Lease(FederationStore.scope(job), ServerEffects.DEADLINE))
                .orElse(null);
    }

    private <T> T read(String job, Function<Federation, T> reader) {
        return transactions.read(() -> reader.apply(store.federation(job)));
    }
}
