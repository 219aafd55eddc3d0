package dev.ballast.experts.fastdeploy;

import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.Transactions;
import jakarta.annotation.PreDestroy;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/**
 * Visits each deployment in turn with its lease: between rounds to read its statistics, and in a round to follow it.
 * The calls are made outside any transaction, and {@link Findings} stores what they show.
 */
@Component
class Driver {
    private static final Logger LOG = LoggerFactory.getLogger(Driver.class);
    private static final String VISIT = "experts.fastdeploy";
    private static final Duration ROUND_INTERVAL = Duration.ofMillis(500);

    /** When a visit's replica dies, another visits after this long: soon enough to see a round's outcome. */
    private static final Duration VISIT_LIMIT = Duration.ofSeconds(15);

    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();
    private final ExecutorService visitors =
            Executors.newCachedThreadPool(new CustomizableThreadFactory("fastdeploy-"));

    /** The visits at work in this replica. Their calls all time out, so it need not start others in their place. */
    private final Set<Scope> visiting = ConcurrentHashMap.newKeySet();

    private final Transactions transactions;
    private final Timers timers;
    private final ExpertJobs jobs;
    private final LinkRepository links;
    private final Findings findings;

    private record Visit(Scope scope, String id, EngineCalls engine, boolean clear) {}

    Driver(Transactions transactions, Timers timers, ExpertJobs jobs, LinkRepository links, Findings findings) {
        this.transactions = transactions;
        this.timers = timers;
        this.jobs = jobs;
        this.links = links;
        this.findings = findings;
    }

    static Timer nextVisit(Scope scope) {
        return new Timer(scope, VISIT);
    }

    @Bean
    TimerHandler driverTimers() {
        return new TimerHandler(VISIT, this::expired);
    }

    void expired(Scope scope, List<String> holders) {
        ExpertJob job = jobs.get(scope);
        Link link = links.of(job);
        if (visiting.contains(scope) || job.settings().delivery() != Delivery.FASTDEPLOY) {
            timers.start(
                    nextVisit(scope),
                    visiting.contains(scope) ? ROUND_INTERVAL : link.settings().pollInterval());
            return;
        }
        timers.start(nextVisit(scope), VISIT_LIMIT);
        Visit visit = new Visit(
                scope,
                link.newVisit(),
                new EngineCalls(http, link.settings(), link.credentials()),
                link.clearRequested());
        Consumer<Visit> work = job.changeInFlight() == null ? this::readStatistics : this::followRound;
        transactions.afterCommit(() -> {
            visiting.add(scope);
            visitors.execute(() -> pay(visit, work));
        });
    }

    private void pay(Visit visit, Consumer<Visit> work) {
        try {
            work.accept(visit);
        } catch (RuntimeException failure) {
            boolean deleted = failure instanceof Refusal refusal && refusal.kind() == Refusal.Kind.NOT_FOUND;
            LOG.atLevel(deleted ? org.slf4j.event.Level.DEBUG : org.slf4j.event.Level.WARN)
                    .setCause(failure)
                    .log("A visit to the FastDeploy of {} came to nothing", visit.scope());
        } finally {
            visiting.remove(visit.scope());
        }
    }

    private void readStatistics(Visit visit) {
        EngineStatus status = visit.engine().status().orElse(EngineStatus.UNKNOWN);
        Map<String, Answer<long[][][]>> snapshots = visit.engine().statistics(visit.clear());
        store(visit, (job, link) -> {
            findings.statistics(job, link, status, snapshots, visit.clear());
            return Round.Move.WATCH;
        });
    }

    private void followRound(Visit visit) {
        EngineCalls engine = visit.engine();
        EngineStatus status = engine.status().orElse(EngineStatus.UNKNOWN);
        EngineCalls.Workload plan =
                status == EngineStatus.DONE ? engine.workload().value() : null;
        Map<String, Answer<int[]>> results = engine.loadResults();
        Round.Move move = store(visit, (job, link) -> findings.sighting(job, link, status, results, plan));
        if (move == Round.Move.SEND_TRIGGER || move == Round.Move.SEND_SWITCH) {
            Answer<String> answer = move == Round.Move.SEND_TRIGGER ? engine.trigger() : engine.switchWeights();
            store(visit, (job, link) -> findings.commandAnswered(job, link, move, answer));
        }
    }

    /** Stores a finding and sets the time of the next visit, unless a later visit or new settings have overtaken this one. */
    private Round.Move store(Visit visit, BiFunction<ExpertJob, Link, Round.Move> finding) {
        return transactions.change(visit.scope(), () -> {
            ExpertJob job = jobs.get(visit.scope());
            Link link = links.findById(job.name())
                    .filter(found -> found.isAt(visit.id()))
                    .orElse(null);
            if (link == null) {
                return Round.Move.WATCH;
            }
            Round.Move move = finding.apply(job, link);
            timers.start(
                    nextVisit(visit.scope()),
                    job.changeInFlight() == null ? link.settings().pollInterval() : ROUND_INTERVAL);
            return move;
        });
    }

    @PreDestroy
    void stop() {
        visitors.shutdown();
    }
}
