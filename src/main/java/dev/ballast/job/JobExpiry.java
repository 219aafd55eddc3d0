package dev.ballast.job;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import dev.ballast.platform.config.Retention;
import dev.ballast.platform.transactions.Transactions;
import java.time.Clock;
import java.time.Duration;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Deletes the jobs that have ended and have been quiet for their time. */
@Component
class JobExpiry {
    private final Jobs jobs;
    private final JobRepository repository;
    private final Events events;
    private final Transactions transactions;
    private final Retention retention;
    private final Clock clock;

    JobExpiry(
            Jobs jobs,
            JobRepository repository,
            Events events,
            Transactions transactions,
            Retention retention,
            Clock clock) {
        this.jobs = jobs;
        this.repository = repository;
        this.events = events;
        this.transactions = transactions;
        this.retention = retention;
        this.clock = clock;
    }

    @Scheduled(fixedDelayString = "1m", initialDelayString = "1m")
    void deleteExpired() {
        for (Job job : transactions.read(repository::findAll)) {
            Duration term = requireNonNullElse(job.expireAfter(), retention.endedJobs());
            // Asked again under the job's locks, as it may just have been started anew.
            if (!term.isZero() && transactions.read(() -> hasExpired(job.name(), term))) {
                jobs.deleteIf(
                        job.name(),
                        () -> hasExpired(job.name(), term),
                        "it ended, and was quiet for " + Durations.format(term));
            }
        }
    }

    private boolean hasExpired(String name, Duration term) {
        return events.lastAt(name)
                        .filter(last -> last.plus(term).isBefore(clock.instant()))
                        .isPresent()
                && jobs.show(name).outcome() != null;
    }
}
