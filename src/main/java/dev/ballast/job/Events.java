package dev.ballast.job;

import dev.ballast.platform.Scope;
import dev.ballast.platform.config.Retention;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.time.Clock;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;

/** Each job's history of decisions. */
@Service
public class Events {
    private static final Logger LOG = LoggerFactory.getLogger(Events.class);

    private final JobEventRepository repository;
    private final Transactions transactions;
    private final Retention retention;
    private final Clock clock;

    Events(JobEventRepository repository, Transactions transactions, Retention retention, Clock clock) {
        this.repository = repository;
        this.transactions = transactions;
        this.retention = retention;
        this.clock = clock;
    }

    /** Records a decision in the transaction that makes it, and has that transaction synced to disk. */
    public void record(Scope scope, String type, String message) {
        repository.save(new JobEvent(scope, type, message, clock.instant()));
        transactions.syncOnCommit();
        transactions.afterCommit(() -> LOG.info("{}: {}", scope, message.replaceAll("\\p{Cntrl}", " ")));
    }

    Page<EventView> page(String job, Paging paging) {
        List<JobEvent> rows = repository.findByJobAndIdLessThanOrderByIdDesc(job, paging.beforeId(), paging.fetch());
        return Page.of(rows, paging, JobEvent::id, JobEvent::view);
    }

    @Scheduled(fixedDelayString = "10m", initialDelayString = "1m")
    void dropOld() {
        for (String job : repository.jobsWithMoreThan(retention.events())) {
            transactions.write(() -> repository.deleteAllButNewest(job, retention.events()));
        }
    }
}
