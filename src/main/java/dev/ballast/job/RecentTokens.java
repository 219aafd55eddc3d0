package dev.ballast.job;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ballast.platform.security.JobTokenLookup;
import dev.ballast.platform.transactions.Transactions;
import java.time.Duration;
import java.util.Optional;
import org.springframework.stereotype.Component;

/**
 * Checks job tokens, and remembers the good ones for a second. A thousand ranks that share a token then cost about one
 * query a second, and a revocation reaches every replica in that time, with no message that could be lost.
 */
@Component
class RecentTokens implements JobTokenLookup {
    private final JobTokenRepository repository;
    private final Transactions transactions;
    private volatile Cache<String, String> jobsByHash = newCache();

    RecentTokens(JobTokenRepository repository, Transactions transactions) {
        this.repository = repository;
        this.transactions = transactions;
    }

    @Override
    public Optional<String> jobOf(String token) {
        if (!TokenSecrets.isWellFormed(token)) {
            return Optional.empty();
        }
        Cache<String, String> known = jobsByHash;
        String hash = TokenSecrets.hash(token);
        // Not a loading cache: with the database away, its callers would time out one after another.
        return Optional.ofNullable(known.getIfPresent(hash)).or(() -> {
            Optional<String> job =
                    transactions.read(() -> repository.findByHash(hash).map(JobToken::job));
            job.ifPresent(name -> known.put(hash, name));
            return job;
        });
    }

    /** Replaces the cache, so that an answer read before a revocation cannot be stored after it. */
    void forgetAll() {
        jobsByHash = newCache();
    }

    private static Cache<String, String> newCache() {
        return Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).build();
    }
}
