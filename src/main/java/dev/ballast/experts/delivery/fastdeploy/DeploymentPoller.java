package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.timers.TimerHandler;
import dev.ballast.platform.transactions.Transactions;
import jakarta.annotation.PreDestroy;
import java.net.http.HttpClient;
import java.time.Duration;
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
 * Polls each deployment when its timer falls due: between rounds to read its statistics, and in a round to follow it.
 * The calls are made outside any transaction, and {@link PollResults} stores what they show.
 */
@Component
class DeploymentPoller {
    private static final Logger LOG = LoggerFactory.getLogger(DeploymentPoller.class);
    private static final Duration ROUND_INTERVAL = Duration.ofMillis(500);

    /** If the server that is polling dies, another polls after this long: soon enough to see a round's outcome. */
    private static final Duration TAKE_OVER_AFTER = Duration.ofSeconds(15);

    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();
    private final ExecutorService threads = Executors.newCachedThreadPool(new CustomizableThreadFactory("fastdeploy-"));

    /** The jobs that this server is polling now. All calls time out, so it need not start a second poll for one. */
    private final Set<String> polling = ConcurrentHashMap.newKeySet();

    private final Transactions transactions;
    private final ExpertWriter writer;
    private final LinkRepository links;
    private final PollResults results;

    private record Poll(String job, String id, EngineCalls engine, boolean clear) {}

    DeploymentPoller(Transactions transactions, ExpertWriter writer, LinkRepository links, PollResults results) {
        this.transactions = transactions;
        this.writer = writer;
        this.links = links;
        this.results = results;
    }

    @Bean
    TimerHandler deploymentPolls() {
        return new TimerHandler(
                FastDeployDelivery.NEXT_POLL.kind(), (scope, holders) -> writer.run(scope.job(), this::begin));
    }

    private void begin(ExpertJob job) {
        Link link = links.of(job);
        boolean busy = polling.contains(job.name());
        if (busy || !(job.delivery() instanceof FastDeployDelivery)) {
            job.effects()
                    .startTimer(
                            FastDeployDelivery.NEXT_POLL,
                            busy ? ROUND_INTERVAL : link.settings().pollInterval());
            return;
        }
        job.effects().startTimer(FastDeployDelivery.NEXT_POLL, TAKE_OVER_AFTER);
        Poll poll = new Poll(
                job.name(),
                link.newPoll(),
                new EngineCalls(http, link.settings(), link.credentials()),
                link.clearRequested());
        Consumer<Poll> work = job.inFlight().isEmpty() ? this::readStatistics : this::followRound;
        transactions.afterCommit(() -> {
            polling.add(poll.job());
            threads.execute(() -> carryOut(poll, work));
        });
    }

    private void carryOut(Poll poll, Consumer<Poll> work) {
        try {
            work.accept(poll);
        } catch (RuntimeException failure) {
            boolean deleted = failure instanceof Refusal refusal && refusal.kind() == Refusal.Kind.NOT_FOUND;
            LOG.atLevel(deleted ? org.slf4j.event.Level.DEBUG : org.slf4j.event.Level.WARN)
                    .setCause(failure)
                    .log("A poll of the FastDeploy of job {} failed", poll.job());
        } finally {
            polling.remove(poll.job());
        }
    }

    private void readStatistics(Poll poll) {
        EngineStatus status = poll.engine().status().orElse(EngineStatus.UNKNOWN);
        Map<String, Answer<long[][][]>> snapshots = poll.engine().statistics(poll.clear());
        store(poll, (job, link) -> {
            results.statistics(job, link, status, snapshots, poll.clear());
            return ReloadProgress.Action.WATCH;
        });
    }

    private void followRound(Poll poll) {
        EngineCalls engine = poll.engine();
        EngineStatus status = engine.status().orElse(EngineStatus.UNKNOWN);
        EngineCalls.EnginePlan plan =
                status == EngineStatus.DONE ? engine.plan().value() : null;
        Map<String, Answer<int[]>> loaded = engine.loadResults();
        ReloadProgress.Action action = store(poll, (job, link) -> results.reload(job, link, status, loaded, plan));
        if (action == ReloadProgress.Action.SEND_TRIGGER || action == ReloadProgress.Action.SEND_SWITCH) {
            Answer<String> answer =
                    action == ReloadProgress.Action.SEND_TRIGGER ? engine.trigger() : engine.switchWeights();
            store(poll, (job, link) -> results.commandAnswered(job, link, action, answer));
        }
    }

    /** Stores a result and sets the time of the next poll, unless a later poll or new settings have overtaken this one. */
    private ReloadProgress.Action store(Poll poll, BiFunction<ExpertJob, Link, ReloadProgress.Action> result) {
        return writer.change(poll.job(), job -> {
            Link link = links.findById(job.name())
                    .filter(found -> found.isAt(poll.id()))
                    .orElse(null);
            if (link == null) {
                return ReloadProgress.Action.WATCH;
            }
            ReloadProgress.Action action = result.apply(job, link);
            job.effects()
                    .startTimer(
                            FastDeployDelivery.NEXT_POLL,
                            job.inFlight().isEmpty() ? link.settings().pollInterval() : ROUND_INTERVAL);
            return action;
        });
    }

    @PreDestroy
    void stop() {
        threads.shutdown();
    }
}
