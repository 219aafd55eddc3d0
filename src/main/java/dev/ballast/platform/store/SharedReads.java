package dev.ballast.platform.store;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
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
        private final CompletableFuture<Void> turn = new CompletableFuture<>();
        private volatile boolean started;
    }

    public SharedReads(Function<K, V> reader) {
        this.reader = reader;
    }

    public V read(K key) {
        // A transaction has a view of its own, and holds a connection that the shared read may be waiting for.
        if (TransactionSynchronizationManager.isActualTransactionActive()) {
            return reader.apply(key);
        }
        Read own = new Read();
        Read shared = latest.compute(key, (question, last) -> {
            if (last == null) {
                own.turn.complete(null);
            } else if (last.started) {
                last.answer.whenComplete((answer, failure) -> own.turn.complete(null));
            } else {
                return last;
            }
            return own;
        });
        if (shared == own) {
            own.turn.join();
            own.started = true;
            own.answer.completeAsync(() -> reader.apply(key), Runnable::run);
            latest.remove(key, own);
        }
        try {
            return shared.answer.join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        }
    }
}
