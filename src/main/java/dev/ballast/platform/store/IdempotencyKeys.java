package dev.ballast.platform.store;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.config.Retention;
import java.time.Clock;
import java.time.OffsetDateTime;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Makes a POST safe to retry: the first request with a key does the work, and later ones get its result. */
@Component
public class IdempotencyKeys {
    public static final String HEADER = "Idempotency-Key";

    private static final int LONGEST_KEY = 255;

    private final JdbcClient jdbc;
    private final Transactions transactions;
    private final Clock clock;
    private final Retention retention;

    private record Earlier(String request, String result) {}

    IdempotencyKeys(JdbcClient jdbc, Transactions transactions, Clock clock, Retention retention) {
        this.transactions = transactions;
        this.jdbc = jdbc;
        this.clock = clock;
        this.retention = retention;
    }

    /**
     * Call it under the scope's lock.
     *
     * @param request a few words for what is asked, to catch a key that is reused for something else
     * @param work returns what a retry needs to build the same reply, such as an id
     */
    public String once(Scope scope, @Nullable String key, String request, Supplier<String> work) {
        if (key == null) {
            return work.get();
        }
        if (key.isBlank() || key.length() > LONGEST_KEY) {
            throw Refusal.invalid(
                    "the %s has %d characters; send 1 to %d",
                    HEADER, key.strip().length(), LONGEST_KEY);
        }
        Earlier earlier = jdbc.sql(
                        "select request, result from idempotency_key where job = ? and feature = ? and request_key = ?")
                .params(scope.job(), scope.feature(), key)
                .query((row, number) -> new Earlier(row.getString(1), row.getString(2)))
                .optional()
                .orElse(null);
        if (earlier != null) {
            if (!earlier.request().equals(request)) {
                throw Refusal.conflict(
                        "the %s '%s' was used for %s; send a new key for %s", HEADER, key, earlier.request(), request);
            }
            return earlier.result();
        }
        String result = work.get();
        jdbc.sql(
                        "insert into idempotency_key (job, feature, request_key, request, result, created_at) values (?, ?, ?, ?, ?, ?)")
                .params(scope.job(), scope.feature(), key, request, result, OffsetDateTime.now(clock))
                .update();
        return result;
    }

    @Scheduled(fixedDelayString = "10m", initialDelayString = "1m")
    void forgetOld() {
        transactions.write(() -> jdbc.sql("delete from idempotency_key where created_at < ?")
                .param(OffsetDateTime.now(clock).minus(retention.idempotencyKeys()))
                .update());
    }
}
