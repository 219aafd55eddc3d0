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
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Commits the writes that arrive together in one transaction, and answers none before that commit. The first caller
 * writes for all who are queued, then hands over to the next in line, so a lone write is not delayed. In a crowd the
 * next one first waits a moment for more: commits that follow each other at once stay small, and take a whole core.
 *
 * @param <I> one write
 * @param <O> its answer
 */
public final class GroupCommit<I, O> {
    private static final int CROWD = 8;
    private static final long LONGEST_GATHERING_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** A gathering may take this many times as long as the commit before it. */
    private static final int GATHERING_PER_COMMIT = 4;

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

        private final Semaphore woken = new Semaphore(0);
        private @Nullable O answer;
        private @Nullable RuntimeException failure;

        /** Its group was rolled back for a value that may be another write's. */
        private boolean retryAlone;

        Submission(I write) {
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
        Submission submission = new Submission(write);
        Key key = new Key(scope, Caller.actor());
        if (!enqueue(key, submission)) {
            submission.woken.acquireUninterruptibly();
        }
        if (submission.answer == null && submission.failure == null) {
            lead(key);
        }
        if (submission.retryAlone) {
            submission.failure = null;
            transaction.accept(scope, () -> applyAll(opener.apply(scope), List.of(submission)));
        }
        if (submission.failure != null) {
            throw submission.failure;
        }
        return requireNonNull(submission.answer);
    }

    private void lead(Key key) {
        Scope scope = key.scope();
        gather(key);
        List<Submission> submissions = takeQueue(key);
        long start = System.nanoTime();
        RuntimeException failure = Refusal.unavailable("the commit did not finish; try again");
        boolean retryAlone = false;
        try {
            transaction.accept(scope, () -> applyAll(opener.apply(scope), submissions));
            failure = null;
        } catch (RuntimeException thrown) {
            failure = thrown;
            retryAlone = submissions.size() > 1 && StoreFaults.isUnfitValue(thrown);
        } finally {
            handOver(key, submissions.size(), System.nanoTime() - start);
            for (Submission submission : submissions) {
                if (failure != null) {
                    submission.failure = failure;
                    submission.retryAlone = retryAlone;
                }
                submission.woken.release();
            }
        }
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

    /** True when the caller is to lead. */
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

    private synchronized void handOver(Key key, int committed, long commitNanos) {
        Queue queue = queueOf(key);
        if (queue.submissions.isEmpty()) {
            queues.remove(key);
        } else {
            // Not all of them, so that some are on their way while the next group commits.
            int returning = committed * 7 / 8;
            queue.expected = new CountDownLatch(committed + queue.submissions.size() < CROWD ? 0 : returning);
            queue.gatheringNanos = Math.min(GATHERING_PER_COMMIT * commitNanos, LONGEST_GATHERING_NANOS);
            queue.submissions.get(0).woken.release();
        }
    }

    private synchronized Queue queueOf(Key key) {
        return requireNonNull(queues.get(key));
    }
}
