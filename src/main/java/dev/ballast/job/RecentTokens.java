package dev.ballast.job;

import dev.ballast.platform.security.JobTokenLookup;
import dev.ballast.platform.store.Transactions;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.stereotype.Component;

/**
 * Checks job tokens, and remembers the good ones for a second. A thousand ranks that share a token then cost about one
 * query a second, and a revocation reaches every replica in that time, with no message that could be lost.
 */
@Component
class RecentTokens implements JobTokenLookup {
    private static final Duration MEMORY = Duration.ofSeconds(1);

    private final JobTokenRepository repository;
    private final Transactions transactions;
    private volatile Batch batch = new Batch();

    /** Dropped whole, so an answer read before a revocation cannot be stored after it. */
    private static final class Batch {
        private final long startNanos = System.nanoTime();
        private final Map<String, String> jobsByHash = new ConcurrentHashMap<>();
    }

    RecentTokens(JobTokenRepository repository, Transactions transactions) {
        this.repository = repository;
        this.transactions = transactions;
    }

    @Override
    public Optional<String> jobOf(String token) {
        if (!TokenSecrets.isWellFormed(token)) {
            return Optional.empty();
        }
        if (System.nanoTime() - batch.startNanos > MEMORY.toNanos()) {
            forgetAll();
        }
        Map<String, String> known = batch.jobsByHash;
        String hash = TokenSecrets.hash(token);
        // Not computeIfAbsent: with the database away, its callers would time out one after another.
        return Optional.ofNullable(known.get(hash)).or(() -> {
            Optional<String> job =
                    transactions.read(() -> repository.findByHash(hash).map(JobToken::job));
            job.ifPresent(name -> known.put(hash, name));
            return job;
        });
    }

    void forgetAll() {
        batch = new Batch();
    }
}
