package dev.ballast.platform.transactions;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.StoreFaults;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Commits the writes that arrive together in one transaction, and answers none before that commit. The first caller
 * writes for all who are queued, then hands over to the next in line, so a lone write is not delayed.
 *
 * @param <I> one write
 * @param <O> its answer
 */
public final class GroupCommit<I, O> {
    /** One transaction's work, opened under the scope's lock. */
    public interface Group<I, O> {
        /** Sees all the writes first, to fetch what they need at once. */
        default void prepare(List<I> writes) {}

        /** A {@link Refusal} fails this write alone, so it must be thrown before anything is changed. */
        O apply(I write);

        /** Runs after the last write, before the commit. */
        default void finish() {}

        /** This group, with one more step after its own {@link #finish}. */
        default Group<I, O> andThen(Runnable last) {
            Group<I, O> first = this;
            return new Group<I, O>() {
                @Override
                public void prepare(List<I> writes) {
                    first.prepare(writes);
                }

                @Override
                public O apply(I write) {
                    return first.apply(write);
                }

                @Override
                public void finish() {
                    first.finish();
                    last.run();
                }
            };
        }
    }

    private final BiConsumer<Scope, Runnable> transaction;
    private final Function<Scope, Group<I, O>> opener;

    /** A scope is a key for as long as somebody is writing for it. */
    private final Map<Scope, List<Caller>> queues = new HashMap<>();

    private final class Caller {
        private final I write;

        private final Semaphore woken = new Semaphore(0);
        private @Nullable O answer;
        private @Nullable RuntimeException failure;

        /** Its group was rolled back for a value that may be another write's. */
        private boolean retryAlone;

        Caller(I write) {
            this.write = write;
        }
    }

    public GroupCommit(Transactions transactions, Function<Scope, Group<I, O>> opener) {
        this(transactions::run, opener);
    }

    private GroupCommit(BiConsumer<Scope, Runnable> transaction, Function<Scope, Group<I, O>> opener) {
        this.transaction = transaction;
        this.opener = opener;
    }

    /** For questions that arrive together. They share a read transaction, which starts after all of them were asked. */
    public static <I, O> GroupCommit<I, O> ofReads(Transactions transactions, Function<Scope, Group<I, O>> opener) {
        return new GroupCommit<>(
                (scope, work) -> transactions.read(() -> {
                    work.run();
                    return scope;
                }),
                opener);
    }

    /** Blocks until the write is committed or has failed. Call it outside any transaction. */
    public O submit(Scope scope, I write) {
        Caller caller = new Caller(write);
        if (!enqueue(scope, caller)) {
            caller.woken.acquireUninterruptibly();
        }
        if (caller.answer == null && caller.failure == null) {
            lead(scope);
        }
        if (caller.retryAlone) {
            caller.failure = null;
            transaction.accept(scope, () -> applyAll(opener.apply(scope), List.of(caller)));
        }
        if (caller.failure != null) {
            throw caller.failure;
        }
        return requireNonNull(caller.answer);
    }

    private void lead(Scope scope) {
        List<Caller> callers = takeQueue(scope);
        RuntimeException failure = Refusal.unavailable("the commit did not finish; try again");
        boolean retryAlone = false;
        try {
            transaction.accept(scope, () -> applyAll(opener.apply(scope), callers));
            failure = null;
        } catch (RuntimeException thrown) {
            failure = thrown;
            retryAlone = callers.size() > 1 && StoreFaults.isUnfitValue(thrown);
        } finally {
            handOver(scope);
            for (Caller caller : callers) {
                if (failure != null) {
                    caller.failure = failure;
                    caller.retryAlone = retryAlone;
                }
                caller.woken.release();
            }
        }
    }

    private void applyAll(Group<I, O> group, List<Caller> callers) {
        group.prepare(callers.stream().map(caller -> caller.write).toList());
        for (Caller caller : callers) {
            try {
                caller.answer = group.apply(caller.write);
            } catch (Refusal refusal) {
                caller.failure = refusal;
            }
        }
        group.finish();
    }

    /** True when the caller is to lead. */
    private synchronized boolean enqueue(Scope scope, Caller caller) {
        boolean idle = !queues.containsKey(scope);
        queues.computeIfAbsent(scope, key -> new ArrayList<>()).add(caller);

        return idle;
    }

    private synchronized List<Caller> takeQueue(Scope scope) {
        return requireNonNull(queues.put(scope, new ArrayList<>()));
    }

    private synchronized void handOver(Scope scope) {
        List<Caller> queue = requireNonNull(queues.get(scope));
        if (queue.isEmpty()) {
            queues.remove(scope);

        } else {
            queue.get(0).woken.release();
        }
    }
}
