package dev.ballast.job;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Clock;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Issues, lists and revokes the tokens that reach one job. */
@Service
class JobTokens {
    static final int MOST_PER_JOB = 1000;

    private final JobTokenRepository repository;
    private final RecentTokens recent;
    private final Jobs jobs;
    private final Events events;
    private final Transactions transactions;
    private final IdempotencyKeys keys;
    private final Clock clock;

    record IssuedToken(
            long id,

            @Schema(description = "Shown only here: Ballast keeps its hash")
            String token) {}

    JobTokens(
            JobTokenRepository repository,
            RecentTokens recent,
            Jobs jobs,
            Events events,
            Transactions transactions,
            IdempotencyKeys keys,
            Clock clock) {
        this.repository = repository;
        this.recent = recent;
        this.jobs = jobs;
        this.events = events;
        this.transactions = transactions;
        this.keys = keys;
        this.clock = clock;
    }

    /** A retry cannot be told the secret of the reply that it lost, so it gives the same token a new one. */
    IssuedToken issue(String job, String description, @Nullable String key) {
        Scope scope = new Scope(job, Jobs.FEATURE);
        String secret = TokenSecrets.generate();
        return jobs.declare(scope, () -> {
            long id = Long.parseLong(keys.once(
                    scope,
                    IdempotencyKeys.Request.of(key, "a token for '" + description + "'", description),
                    () -> add(scope, secret, description)));
            repository
                    .findByJobAndId(job, id)
                    .orElseThrow(() -> Refusal.conflict(
                            "this %s issued token %d, which was revoked; send a new key", IdempotencyKeys.HEADER, id))
                    .replaceSecret(secret);
            transactions.syncOnCommit();
            transactions.afterCommit(recent::forgetAll);
            return new IssuedToken(id, secret);
        });
    }

    Page<JobToken.View> list(String job, Paging paging) {
        return transactions.read(() -> Page.of(
                repository.findByJobAndIdLessThanOrderByIdDesc(
                        jobs.show(job).name(), paging.beforeId(), paging.fetch()),
                paging,
                JobToken::id,
                JobToken::view));
    }

    void revoke(String job, long id) {
        transactions.write(() -> {
            if (repository.revoke(jobs.show(job).name(), id) > 0) {
                events.record(new Scope(job, Jobs.FEATURE), "TOKEN_REVOKED", "Token " + id + " was revoked");
                transactions.afterCommit(recent::forgetAll);
            }
            return id;
        });
    }

    private String add(Scope scope, String secret, String description) {
        if (repository.countByJob(scope.job()) >= MOST_PER_JOB) {
            throw Refusal.invalid(
                    "job '%s' has its limit of %d tokens; revoke some, or let its ranks share one",
                    scope.job(), MOST_PER_JOB);
        }
        long id = repository
                .save(new JobToken(scope.job(), secret, description, clock.instant()))
                .id();
        events.record(
                scope,
                "TOKEN_ISSUED",
                "Token " + id + " was issued" + (description.isEmpty() ? "" : ": " + description));
        return String.valueOf(id);
    }
}
