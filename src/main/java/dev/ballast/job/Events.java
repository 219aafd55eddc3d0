package dev.ballast.job;

import dev.ballast.platform.Scope;
import dev.ballast.platform.Words;
import dev.ballast.platform.config.Retention;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.data.domain.Limit;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;

/** Each job's history of decisions. */
@Service
public class Events {
    /** Woken by every event of every job. */
    static final Topic FEED = Topic.all(new Scope("all", "events"));

    private static final Logger LOG = LoggerFactory.getLogger(Events.class);

    private final JobEventRepository repository;
    private final Transactions transactions;
    private final Retention retention;
    private final Wakeups wakeups;
    private final Clock clock;

    Events(
            JobEventRepository repository,
            Transactions transactions,
            Retention retention,
            Wakeups wakeups,
            Clock clock) {
        this.wakeups = wakeups;
        this.repository = repository;
        this.transactions = transactions;
        this.retention = retention;
        this.clock = clock;
    }

    /** Records a decision in the transaction that makes it, and has that transaction synced to disk. */
    public void record(Scope scope, String type, String message) {
        save(scope, new JobEvent(scope, type, message, clock.instant()));
    }

    void recordDeletion(String job, String why) {
        Scope scope = new Scope(job, Jobs.FEATURE);
        save(scope, new JobEvent(scope, "JOB_DELETED", "The job was deleted: " + why, clock.instant()).detached());
    }

    Optional<Instant> lastAt(String job) {
        return repository.findByJobAndIdLessThanOrderByIdDesc(job, Long.MAX_VALUE, Limit.of(1)).stream()
                .map(event -> event.view().at())
                .findAny();
    }

    private void save(Scope scope, JobEvent event) {
        EventView saved = repository.save(event).view();
        wakeups.wake(FEED);
        transactions.syncOnCommit();
        transactions.afterCommit(() -> LOG.info("{}: {} [{}]", scope, Words.printable(saved.message()), saved.actor()));
    }

    Page<EventView> page(String job, Paging paging) {
        List<JobEvent> rows = repository.findByJobAndIdLessThanOrderByIdDesc(job, paging.beforeId(), paging.fetch());
        return Page.of(rows, paging, JobEvent::id, JobEvent::view);
    }

    Page<EventView> page(Scope scope, Paging paging) {
        List<JobEvent> rows = repository.findByJobAndFeatureAndIdLessThanOrderByIdDesc(
                scope.job(), scope.feature(), paging.beforeId(), paging.fetch());
        return Page.of(rows, paging, JobEvent::id, JobEvent::view);
    }

    @Scheduled(fixedDelayString = "10m", initialDelayString = "1m")
    void dropOld() {
        transactions.write(() -> repository.deleteOldDeletions(retention.events()));
        for (String job : repository.jobsWithMoreThan(retention.events())) {
            transactions.write(() -> repository.deleteAllButNewest(job, retention.events()));
        }
    }
}
