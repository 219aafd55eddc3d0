package dev.ballast.platform.transactions;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.store.StoreFaults;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.security.concurrent.DelegatingSecurityContextRunnable;

/**
 * Commits the writes that arrive together in one transaction, and answers none before that commit. The first caller
 * commits on its own thread, so a lone write is not delayed. What has queued meanwhile goes to a background thread. In a
 * crowd that first waits a moment for more: commits that follow each other at once stay small, and take a whole core.
 *
 * @param <I> one write
 * @param <O> its answer
 */
public final class GroupCommit<I, O> {
    private static final int CROWD = 8;
    private static final long LONGEST_GATHERING_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** A gathering may take this many times as long as the commit before it. */
    private static final int GATHERING_PER_COMMIT = 4;

    /** It has at most one thread for each scope and actor. */
    private static final Executor BACKGROUND = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "group-commit");
        thread.setDaemon(true);
        return thread;
    });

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

    /** A key is here for as long as somebody is writing for it. */
    private final Map<Key, Queue> queues = new HashMap<>();

    /** Events name the actor of the thread that writes them, so only one actor's writes may share a thread. */
    private record Key(Scope scope, String actor) {}

    /** Guarded by the group commit's lock. */
    private final class Queue {
        private List<Submission> submissions = new ArrayList<>();

        /** Counts the callers of the last group back in, or others in their place. */
        private CountDownLatch expected = new CountDownLatch(0);

        private long gatheringNanos;
    }

    private final class Submission {
        private final I write;
        private final CompletableFuture<O> reply = new CompletableFuture<>();
        private @Nullable O answer;
        private @Nullable RuntimeException failure;
        private boolean settled;

        Submission(I write) {
            this.write = write;
        }

        void reply() {
            if (!settled) {
                reply.completeExceptionally(Refusal.unavailable("the commit did not finish; try again"));
            } else if (failure != null) {
                reply.completeExceptionally(failure);
            } else {
                reply.complete(answer);
            }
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
        return await(offer(scope, write));
    }

    /** The answer to an {@link #offer}, or its failure as it was thrown. */
    public static <O> O await(CompletableFuture<O> reply) {
        try {
            return reply.join();
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof RuntimeException cause ? cause : failed;
        }
    }

    /** As {@link #submit}, but it returns at once if another thread is writing for the scope. */
    public CompletableFuture<O> offer(Scope scope, I write) {
        Submission submission = new Submission(write);
        Key key = new Key(scope, Caller.actor());
        if (enqueue(key, submission)) {
            commitQueue(key);
        }
        return submission.reply;
    }

    private void commitQueue(Key key) {
        gather(key);
        List<Submission> submissions = takeQueue(key);
        long start = System.nanoTime();
        try {
            commit(key.scope(), submissions);
        } finally {
            expectBack(key, submissions.size(), System.nanoTime() - start);
            submissions.forEach(Submission::reply);
            if (!leaveIfEmpty(key)) {
                BACKGROUND.execute(new DelegatingSecurityContextRunnable(() -> commitQueue(key)));
            }
        }
    }

    private void commit(Scope scope, List<Submission> submissions) {
        submissions.forEach(submission -> submission.failure = null);
        try {
            transaction.accept(scope, () -> applyAll(opener.apply(scope), submissions));
        } catch (RuntimeException failure) {
            if (submissions.size() > 1 && StoreFaults.isUnfitValue(failure)) {
                // The value is one write's, and must not fail the others.
                submissions.forEach(submission -> commit(scope, List.of(submission)));
            } else {
                submissions.forEach(submission -> submission.failure = failure);
            }
        }
        submissions.forEach(submission -> submission.settled = true);
    }

    private void applyAll(Group<I, O> group, List<Submission> submissions) {
        group.prepare(submissions.stream().map(submission -> submission.write).toList());
        for (Submission submission : submissions) {
            try {
                submission.answer = group.apply(submission.write);
            } catch (Refusal refusal) {
                submission.failure = refusal;
            }
        }
        group.finish();
    }

    /** True when nobody is writing for the key, so that the caller is to. */
    private synchronized boolean enqueue(Key key, Submission submission) {
        boolean idle = !queues.containsKey(key);
        Queue queue = queues.computeIfAbsent(key, absent -> new Queue());
        queue.submissions.add(submission);
        queue.expected.countDown();
        return idle;
    }

    private void gather(Key key) {
        Queue queue = queueOf(key);
        try {
            queue.expected.await(queue.gatheringNanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized List<Submission> takeQueue(Key key) {
        Queue queue = queueOf(key);
        List<Submission> taken = queue.submissions;
        queue.submissions = new ArrayList<>();
        return taken;
    }

    private synchronized void expectBack(Key key, int committed, long commitNanos) {
        Queue queue = queueOf(key);
        // Not all of them, so that some are on their way while the next group commits.
        int returning = committed * 7 / 8;
        queue.expected = new CountDownLatch(committed + queue.submissions.size() < CROWD ? 0 : returning);
        queue.gatheringNanos = Math.min(GATHERING_PER_COMMIT * commitNanos, LONGEST_GATHERING_NANOS);
    }

    private synchronized boolean leaveIfEmpty(Key key) {
        return queueOf(key).submissions.isEmpty() && queues.remove(key) != null;
    }

    private synchronized Queue queueOf(Key key) {
        return requireNonNull(queues.get(key));
    }
}
