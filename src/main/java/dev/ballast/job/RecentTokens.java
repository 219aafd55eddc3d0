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
    private final Cache<String, String> lastKnown =
            Caffeine.newBuilder().expireAfterWrite(Duration.ofMinutes(5)).build();
    private volatile Cache<String, String> jobsByHash = newCache();
    private volatile Cache<String, Boolean> jobsWithTokens = newCache();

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
            job.ifPresentOrElse(name -> lastKnown.put(hash, name), () -> lastKnown.invalidate(hash));
            return job;
        });
    }

    @Override
    public Optional<String> recentJobOf(String token) {
        return Optional.ofNullable(lastKnown.getIfPresent(TokenSecrets.hash(token)));
    }

    @Override
    public boolean hasTokens(String job) {
        Cache<String, Boolean> known = jobsWithTokens;
        Boolean answer = known.getIfPresent(job);
        if (answer == null) {
            answer = transactions.read(() -> repository.countByJob(job) > 0);
            known.put(job, answer);
        }
        return answer;
    }

    /** Replaces the caches, so that an answer read before a revocation cannot be stored after it. */
    void forgetAll() {
        jobsByHash = newCache();
        jobsWithTokens = newCache();
    }

    private static <V> Cache<String, V> newCache() {
        return Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).build();
    }
}
