package dev.ballast.roster.collective;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.job.Events;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.rules.generations.LiveGeneration;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.Waits;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Service;

/** Gathers contributions until a collective is complete, its time is up or its generation ends. */
@Service
public class Collectives {
    private static final String DEADLINE = "collective";
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);
    private static final int LARGEST_VALUE = 64 * 1024;
    private static final int LARGEST_TOTAL = 4 * 1024 * 1024;
    private static final int MOST_WAITING = 64;
    private static final int KEPT = 256;

    private final RosterStore rosters;
    private final CollectiveRepository repository;
    private final ContributionRows values;
    private final Transactions transactions;
    private final Timers timers;
    private final Wakeups wakeups;
    private final Events events;
    private final Clock clock;
    private final GroupCommit<Contribution, Supplier<CollectiveView>> commits;

    private record Contribution(
            Collective.Key key,
            String member,
            ContributionRequest request,
            ContributionRequest.Signature signature,
            String document) {}

    Collectives(
            RosterStore rosters,
            CollectiveRepository repository,
            ContributionRows values,
            Transactions transactions,
            Timers timers,
            Wakeups wakeups,
            Events events,
            Clock clock) {
        this.rosters = rosters;
        this.repository = repository;
        this.values = values;
        this.transactions = transactions;
        this.timers = timers;
        this.wakeups = wakeups;
        this.events = events;
        this.clock = clock;
        commits = new GroupCommit<>(transactions, Batch::new);
    }

    /** Newest first, without their results. */
    public Page<CollectiveView> list(String job, Paging paging) {
        return transactions.read(() -> {
            LiveGeneration live = rosters.get(job).generation();
            List<Collective> rows =
                    repository.findByJobAndIdLessThanOrderByIdDesc(job, paging.beforeId(), paging.fetch());
            return Page.of(rows, paging, Collective::id, collective -> collective.view(live, false));
        });
    }

    CollectiveView show(Collective.Key key) {
        return transactions.read(() -> {
            LiveGeneration live = rosters.get(key.job()).generation();
            return repository
                    .find(key)
                    .orElseThrow(() -> Refusal.notFound(
                            "generation %d has no collective '%s' on the group %s; contribute to it first",
                            key.generation(), key.name(), key.group()))
                    .view(live, true);
        });
    }

    CollectiveView contribute(String job, String name, String member, ContributionRequest request) {
        Collective.Key key = new Collective.Key(job, request.generation(), request.groupOrDefault(), name);
        return commits.submit(
                        RosterStore.scope(job),
                        new Contribution(key, member, request, request.signature(), request.document()))
                .get();
    }

    @Bean
    TimerHandler collectiveDeadlines() {
        return new TimerHandler(DEADLINE, this::expire);
    }

    @Bean
    Waits collectiveWaits() {
        return (job, live) -> repository.waiting(job, live.number()).stream()
                .map(collective -> collective.view(live, false))
                .filter(view -> view.state() == CollectiveState.WAITING)
                .map(view -> view.summary() + ", " + Words.roughly(Duration.between(view.startedAt(), clock.instant()))
                        + " so far")
                .toList();
    }

    private void expire(Scope scope, List<String> ids) {
        LiveGeneration live = rosters.get(scope.job()).generation();
        for (Collective collective :
                repository.findAllById(ids.stream().map(Long::valueOf).toList())) {
            if (live.runs(collective.key().generation())) {
                collective.end(CollectiveState.TIMED_OUT);
                events.record(
                        scope,
                        "COLLECTIVE_TIMED_OUT",
                        "The " + collective.view(live, false).summary());
                wakeups.wake(collective.key().topic());
            } else {
                collective.end(CollectiveState.FENCED);
            }
        }
    }

    /** The contributions of one transaction. */
    private final class Batch implements GroupCommit.Group<Contribution, Supplier<CollectiveView>> {
        private final Scope scope;
        private final LiveGeneration live;
        private final Map<Collective.Key, Collective> touched = new HashMap<>();

        Batch(Scope scope) {
            this.scope = scope;
            live = rosters.get(scope.job()).generation();
        }

        @Override
        public Supplier<CollectiveView> apply(Contribution contribution) {
            Collective.Key key = contribution.key();
            Collective found = touched.containsKey(key)
                    ? touched.get(key)
                    : repository.find(key).orElse(null);
            // A retry may come after the generation has ended, and must still learn that the collective was done.
            if (!live.runs(key.generation())) {
                if (found == null || !found.done()) {
                    throw Refusal.conflict(
                                    "generation %d is not running (the latest is %d); get the member's role again",
                                    key.generation(), live.number())
                            .with("fenced", true);
                }
                return () -> found.view(live, true);
            }
            int rank = key.group()
                    .rankOf(live, contribution.member(), contribution.request().incarnation());
            checkSize(contribution);
            Collective collective = found == null ? open(contribution) : found;
            touched.put(key, collective);
            add(collective, rank, contribution);
            return () -> collective.view(live, true);
        }

        private void checkSize(Contribution contribution) {
            int ranks = contribution.key().group().size(live);
            int largest = Math.min(LARGEST_VALUE, LARGEST_TOTAL / ranks);
            if (contribution.document().length() > largest) {
                throw Refusal.tooLarge(
                        "value is %d characters of JSON, and the limit with %s is %d; send tensors through the framework",
                        contribution.document().length(), Words.count(ranks, "rank"), largest);
            }
        }

        private Collective open(Contribution contribution) {
            Collective.Key key = contribution.key();
            if (repository.waiting(key.job(), key.generation()).size() >= MOST_WAITING) {
                throw Refusal.tooMany(
                        "%d collectives are waiting, which is the limit; check that all ranks use the same names",
                        MOST_WAITING);
            }
            repository.deleteEndedButNewest(key.job(), KEPT);
            Collective collective = repository.saveAndFlush(
                    new Collective(key, contribution.signature(), key.group().size(live), clock.instant()));
            timers.start(
                    deadline(collective),
                    requireNonNullElse(contribution.request().timeout(), DEFAULT_TIMEOUT));
            return collective;
        }

        private void add(Collective collective, int rank, Contribution contribution) {
            String name = contribution.key().name();
            if (!collective.signature().equals(contribution.signature())) {
                throw Refusal.conflict(
                        "'%s' is %s here but %s for the ranks before; all ranks must make the same call",
                        name, contribution.signature(), collective.signature());
            }
            if (collective.has(rank)) {
                if (!values.of(collective, rank).equals(contribution.document())) {
                    throw Refusal.conflict(
                            "rank %d has already given '%s' another value; use a new name for each collective",
                            rank, name);
                }
            } else if (collective.waiting()) {
                values.add(collective, rank, contribution.document());
                if (collective.arrive(rank)) {
                    collective.complete(values.inRankOrder(collective));
                    timers.cancel(deadline(collective));
                    wakeups.wake(contribution.key().topic());
                    transactions.syncOnCommit();
                }
            }
        }

        private Timer deadline(Collective collective) {
            return new Timer(scope, DEADLINE, String.valueOf(collective.id()));
        }
    }
}
