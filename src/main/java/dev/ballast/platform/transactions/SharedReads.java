package dev.ballast.platform.transactions;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Answers the callers that ask the same question together with one read. A caller shares only a read that starts after
 * it has asked, so it sees every commit that it would have seen alone.
 *
 * @param <K> the question
 * @param <V> its answer, which must be safe to share
 */
public final class SharedReads<K, V> {
    private final Function<K, V> reader;
    private final Map<K, Read> latest = new ConcurrentHashMap<>();

    private final class Read {
        private final CompletableFuture<V> answer = new CompletableFuture<>();
        private final Thread owner = Thread.currentThread();
        private final CompletableFuture<?> turn;
        private volatile boolean started;

        Read(@Nullable Read before) {
            turn = before == null
                    ? CompletableFuture.completedFuture(true)
                    : before.answer.handle((value, failure) -> true);
        }
    }

    public SharedReads(Function<K, V> reader) {
        this.reader = reader;
    }

    public V read(K key) {
        // A transaction has a view of its own, and holds a connection that the shared read may be waiting for.
        if (TransactionSynchronizationManager.isActualTransactionActive()) {
            return reader.apply(key);
        }
        Read shared = latest.compute(key, (question, last) -> last == null || last.started ? new Read(last) : last);
        try {
            return shared.owner.equals(Thread.currentThread()) ? carryOut(key, shared) : shared.answer.join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        }
    }

    private V carryOut(K key, Read read) {
        read.turn.join();
        read.started = true;
        try {
            return read.answer
                    .completeAsync(() -> reader.apply(key), Runnable::run)
                    .join();
        } finally {
            latest.remove(key, read);
        }
    }
}
