package dev.ballast.federation.web;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.Client;
import dev.ballast.federation.rules.Explainer;
import dev.ballast.federation.rules.Federation;
import dev.ballast.federation.rules.FederationRecords;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.federation.rules.FederationState;
import dev.ballast.federation.rules.Participation;
import dev.ballast.federation.rules.Round;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.FederationAnnouncer;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Reads federated jobs, for the API and the console. */
@Service
public class FederationViews {
    private static final int NAMED_CLIENTS = 100;
    private static final Pattern UPDATE_CURSOR = Pattern.compile("(\\d{1,9}):(.*)");

    private final FederationStore store;
    private final Transactions transactions;
    private final Timers timers;

    /** What an aggregator is to do next. */
    record Aggregation(
            FederationState state,
            @Nullable String endReason,

            @Schema(description = "The round that needs its model, if any") @Nullable
            Integer round,

            @Schema(description = "The latest model, to which that round's updates apply") @Nullable
            String model) {}

    FederationViews(FederationStore store, Transactions transactions, Timers timers) {
        this.store = store;
        this.transactions = transactions;
        this.timers = timers;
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

    /** By client. One client may have two updates in an asynchronous round, so the cursor has the round too. */
    Page<Assignment> updates(String job, int round, Paging paging) {
        Matcher after = UPDATE_CURSOR.matcher(paging.afterName().isEmpty() ? "0:" : paging.afterName());
        if (!after.matches()) {
            throw Refusal.invalid("'%.200s' is no cursor of this list; pass the `next` of a page", paging.afterName());
        }
        return transactions.read(() -> Page.of(
                store.assignments()
                        .countedIn(
                                job,
                                store.round(job, round).number(),
                                after.group(2),
                                Integer.parseInt(after.group(1)),
                                paging.fetch().max()),
                paging,
                update -> update.round() + ":" + update.client(),
                Function.identity()));
    }

    Aggregation aggregation(String job) {
        return read(job, federation -> {
            if (!federation.settings().awaitModel()) {
                throw Refusal.conflict("job '%s' waits for no aggregator; declare it with \"awaitModel\": true", job);
            }
            return new Aggregation(
                    federation.state(), federation.endReason(), federation.awaitedRound(), federation.model());
        });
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
                        viewer(federation)));
    }

    /** By id. {@code search} is part of an id. */
    public Page<FederatedClientView> searchClients(String job, String search, Paging paging) {
        return read(
                job,
                federation -> Page.of(
                        store.clients()
                                .matching(
                                        job,
                                        search,
                                        paging.skipped(),
                                        paging.fetch().max()),
                        paging,
                        last -> paging.skipped() + paging.size(),
                        viewer(federation)));
    }

    /** The newest assignments of these rounds whose clients reported a failure. */
    public List<Assignment> failures(String job, int firstRound, int lastRound, int limit) {
        return transactions.read(() -> store.assignments().failed(job, firstRound, lastRound, limit));
    }

    public Map<Integer, Double> meanStaleness(String job, int firstRound, int lastRound) {
        return transactions.read(() -> store.assignments().meanStaleness(job, firstRound, lastRound));
    }

    public FederatedClientView client(String job, String id) {
        return read(
                job,
                federation -> store.clients()
                        .find(job, Names.check("client", id))
                        .map(viewer(federation))
                        .orElseThrow(() -> FederationRules.unregistered(job, id)));
    }

    public Participation participation(String job) {
        return read(job, federation -> Participation.of(store.clients().participation(job)));
    }

    /** Call it in a transaction. */
    FederationView view(Federation federation) {
        String job = federation.job();
        FederationRecords records = store.records(job);
        return new FederationView(
                job,
                federation.state(),
                federation.endReason(),
                federation.completedRounds(),
                federation.emptyRounds(),
                records.round(federation.round()).map(Round::view).orElse(null),
                federation.model(),
                federation.awaitedRound(),
                deadline(job),
                records.training().stream()
                        .limit(NAMED_CLIENTS)
                        .map(Assignment::client)
                        .toList(),
                FederationView.Census.of(store.clients().census(job)),
                federation.settings());
    }

    @Nullable
    Instant deadline(String job) {
        return timers.dueAt(new Timer(FederationStore.scope(job), FederationAnnouncer.DEADLINE))
                .orElse(null);
    }

    private Function<Client, FederatedClientView> viewer(Federation federation) {
        Explainer explainer = new Explainer(federation, store.records(federation.job()));
        return client -> FederatedClientView.of(client, explainer);
    }

    private <T> T read(String job, Function<Federation, T> reader) {
        return transactions.read(() -> reader.apply(store.federation(job)));
    }
}
