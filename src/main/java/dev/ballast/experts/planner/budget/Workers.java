package dev.ballast.experts.planner.budget;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Runs a task for each layer, on the calling thread and on helpers from the common pool. */
public final class Workers {
    private final int threads;
    private final int layers;
    private final @Nullable IntConsumer progress;
    private int reported;

    public Workers(int threads, int layers, @Nullable IntConsumer progress) {
        this.threads = Math.min(threads, layers);
        this.layers = layers;
        this.progress = progress;
    }

    public Workers withoutProgress() {
        return new Workers(threads, layers, null);
    }

    public void forEachLayer(IntConsumer task) {
        AtomicInteger next = new AtomicInteger();
        Runnable share = () -> {
            for (int layer = next.getAndIncrement(); layer < layers; layer = next.getAndIncrement()) {
                task.accept(layer);
            }
        };
        Deque<ForkJoinTask<?>> helpers = new ArrayDeque<>();
        for (int helper = 1; helper < threads; helper++) {
            helpers.push(ForkJoinPool.commonPool().submit(share));
        }
        share.run();
        for (ForkJoinTask<?> helper : helpers) {
            helper.join();
        }
    }

    /** For the one pass that takes most of the time. */
    public void forEachLayerWithProgress(IntConsumer task) {
        forEachLayer(layer -> {
            task.accept(layer);
            report();
        });
    }

    private synchronized void report() {
        if (progress != null) {
            progress.accept(++reported);
        }
    }
}
