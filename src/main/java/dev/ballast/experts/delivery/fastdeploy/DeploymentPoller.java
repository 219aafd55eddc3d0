package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.timers.TimerHandler;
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
import org.jspecify.annotations.Nullable;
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

    private final HttpClient http = EngineCalls.newClient();
    private final ExecutorService threads = Executors.newCachedThreadPool(new CustomizableThreadFactory("fastdeploy-"));

    /** The jobs that this server is polling now. All calls time out, so it need not start a second poll for one. */
    private final Set<String> polling = ConcurrentHashMap.newKeySet();

    private final Transactions transactions;
    private final ExpertWriter writer;
    private final LinkRepository links;
    private final PollResults results;

    /** @param stage how far the round in flight has come, if there is one */
    private record Poll(
            String job,
            String id,
            DeploymentSettings deployment,
            EngineCalls engine,
            ReloadProgress.@Nullable Stage stage,
            boolean clear,
            boolean inDoubt) {
        List<String> coordinatorIf(boolean wanted) {
            return wanted ? List.of(deployment.coordinator()) : List.of();
        }
    }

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
                link.settings(),
                new EngineCalls(http, link.settings(), link.credentials()),
                stageOf(job, link),
                link.clearRequested(),
                link.doubt() != Link.Doubt.NONE);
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
        EngineCalls engine = poll.engine();
        Look look = new Look(
                engine.statistics(poll.deployment().instances(), poll.clear()),
                engine.status().orElse(EngineStatus.UNKNOWN),
                engine.loadResults(),
                engine.plans(poll.coordinatorIf(poll.inDoubt())));
        store(poll, (job, link) -> {
            results.betweenRounds(job, link, look, poll.clear());
            return ReloadProgress.Action.WATCH;
        });
    }

    private void followRound(Poll poll) {
        Look look = lookAtRound(poll);
        ReloadProgress.Action action = store(poll, (job, link) -> results.inRound(job, link, look));
        if (action == ReloadProgress.Action.SEND_TRIGGER || action == ReloadProgress.Action.SEND_SWITCH) {
            Answer<String> answer = action == ReloadProgress.Action.SEND_TRIGGER
                    ? poll.engine().trigger()
                    : poll.engine().switchWeights();
            store(poll, (job, link) -> {
                job.inFlight().ifPresent(staging -> new Reload(job, link, staging).commandAnswered(action, answer));
                return ReloadProgress.Action.WATCH;
            });
        }
    }

    /** Counters and plans are large, so they are read only where they decide something. */
    private static Look lookAtRound(Poll poll) {
        EngineCalls engine = poll.engine();
        boolean beforeTrigger = poll.stage() == ReloadProgress.Stage.AWAITING_FREE;
        boolean loaded = poll.stage() != ReloadProgress.Stage.TRIGGERED && poll.stage() != ReloadProgress.Stage.STAGING;
        List<String> all = poll.deployment().instances();
        Map<String, Answer<long[][][]>> counters =
                engine.statistics(beforeTrigger ? all : poll.coordinatorIf(loaded), false);
        EngineStatus status = engine.status().orElse(EngineStatus.UNKNOWN);
        boolean free = status == EngineStatus.FREE;
        return new Look(
                counters,
                status,
                engine.loadResults(),
                engine.plans(beforeTrigger && free ? all : poll.coordinatorIf(free || status == EngineStatus.DONE)));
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
            ReloadProgress.Stage stage = stageOf(job, link);
            boolean triggered = stage != null && stage != ReloadProgress.Stage.AWAITING_FREE;
            job.effects()
                    .startTimer(
                            FastDeployDelivery.NEXT_POLL,
                            triggered ? ROUND_INTERVAL : link.settings().pollInterval());
            return action;
        });
    }

    private static ReloadProgress.@Nullable Stage stageOf(ExpertJob job, Link link) {
        ReloadProgress progress = link.progress();
        return job.inFlight().isEmpty() || progress == null ? null : progress.stage();
    }

    @PreDestroy
    void stop() {
        threads.shutdown();
    }
}
