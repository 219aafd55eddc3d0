package dev.ballast.platform.transactions;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.config.Retention;
import dev.ballast.platform.store.Documents;
import java.time.Clock;
import java.time.OffsetDateTime;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.commons.codec.digest.DigestUtils;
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

    /**
     * A request that came with a key.
     *
     * @param what a few words for it, for a refusal to quote
     * @param digest of its whole body
     */
    public record Request(String key, String what, String digest) {
        /** Null without a key. */
        public static @Nullable Request of(@Nullable String key, String what, Object body) {
            if (key == null) {
                return null;
            }
            if (key.isBlank() || key.length() > LONGEST_KEY) {
                throw Refusal.invalid(
                        "the %s has %d characters; send 1 to %d",
                        HEADER, key.strip().length(), LONGEST_KEY);
            }
            return new Request(key, what, DigestUtils.sha256Hex(Documents.write(body)));
        }
    }

    /** Format version 1 kept no digest, and followed some of its words with " #" and a short hash. */
    private record Earlier(String request, @Nullable String digest, String result) {
        String resultFor(Request retry) {
            boolean sameKind = request.equals(retry.what()) || request.startsWith(retry.what() + " #");
            if (!sameKind || (digest != null && !digest.equals(retry.digest()))) {
                throw Refusal.conflict(
                        "the %s '%s' was used for %s%s; send a new key for each new request",
                        HEADER, retry.key(), request, sameKind ? " with another body" : "");
            }
            return result;
        }
    }

    IdempotencyKeys(JdbcClient jdbc, Transactions transactions, Clock clock, Retention retention) {
        this.transactions = transactions;
        this.jdbc = jdbc;
        this.clock = clock;
        this.retention = retention;
    }

    /**
     * Call it under the scope's lock.
     *
     * @param work returns what a retry needs to build the same reply, such as an id
     */
    public String once(Scope scope, @Nullable Request request, Supplier<String> work) {
        if (request == null) {
            return work.get();
        }
        return earlierResult(scope, request).orElseGet(() -> {
            String result = work.get();
            jdbc.sql(
                            "insert into idempotency_key (job, feature, request_key, request, digest, result, created_at) values (?, ?, ?, ?, ?, ?, ?)")
                    .params(
                            scope.job(),
                            scope.feature(),
                            request.key(),
                            request.what(),
                            request.digest(),
                            result,
                            OffsetDateTime.now(clock))
                    .update();
            return result;
        });
    }

    /** Empty unless this is a retry. Refuses a key that was used for another request. */
    public Optional<String> earlierResult(Scope scope, @Nullable Request request) {
        if (request == null) {
            return Optional.empty();
        }
        return jdbc.sql(
                        "select request, digest, result from idempotency_key where job = ? and feature = ? and request_key = ?")
                .params(scope.job(), scope.feature(), request.key())
                .query(Earlier.class)
                .optional()
                .map(earlier -> earlier.resultFor(request));
    }

    @Scheduled(fixedDelayString = "10m", initialDelayString = "1m")
    void forgetOld() {
        transactions.write(() -> jdbc.sql("delete from idempotency_key where created_at < ?")
                .param(OffsetDateTime.now(clock).minus(retention.idempotencyKeys()))
                .update());
    }
}
