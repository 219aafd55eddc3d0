package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.store.PlanQueue;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.admission.HeapBudget;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Service;

/** Answers the replicas' cycles. One that waits for its plan holds neither a thread nor its steps. */
@Service
class Cycles {
    /** A plan that was under way when a cycle came may be for earlier settings, and then one more is needed. */
    private static final int MOST_PLANS_AWAITED = 2;

    private final ExpertStore store;
    private final ExpertWriter writer;
    private final PlanQueue plans;
    private final HeapBudget heap;

    /** Those that a plan wakes share one transaction, so each needs a thread for that moment. */
    private final ExecutorService woken = Executors.newCachedThreadPool(new CustomizableThreadFactory("cycle-"));

    /** One cycle, or a start. It has none of the body, so that this is freed while it waits. */
    record Question(
            String job,
            String replica,
            long cycle,
            @Nullable String incarnation,
            CycleAnswer.Form form) {}

    /** The answer, or else the plan that it waits for. */
    private record Progress(@Nullable Supplier<CycleAnswer> answer, String subject) {}

    Cycles(ExpertStore store, ExpertWriter writer, PlanQueue plans, HeapBudget heap) {
        this.store = store;
        this.writer = writer;
        this.plans = plans;
        this.heap = heap;
    }

    CompletableFuture<CycleAnswer> answer(Question asked, Function<ExpertSettings, Cycle> request, Duration patience) {
        long deadline = System.nanoTime() + patience.toNanos();
        ExpertSettings settings = store.read(asked.job(), job -> {
            EngineDelivery.require(job);
            return job.settings();
        });
        Progress progress;
        try {
            Cycle cycle = request.apply(settings);
            progress = advance(asked, job -> {
                if (!job.settings().shape().equals(settings.shape())
                        || !job.settings().denseLayers().equals(settings.denseLayers())) {
                    throw Refusal.unavailable("job '%s' has just changed its shape; send the cycle again", job.name());
                }
                return CycleRules.begin(job, asked.replica(), asked.cycle(), cycle);
            });
        } catch (Refusal refusal) {
            if (isLasting(refusal)) {
                writer.run(asked.job(), job -> Fleet.refuse(job, asked.replica(), Words.excerpt(refusal.getMessage())));
            }
            throw refusal;
        }
        return await(asked, progress, deadline, MOST_PLANS_AWAITED);
    }

    @PreDestroy
    void stop() {
        woken.shutdown();
    }

    /** A late retry is refused too, but that is no fault of the replica's. */
    private static boolean isLasting(Refusal refusal) {
        return switch (refusal.kind()) {
            case INVALID, MALFORMED, TOO_LARGE -> true;
            case CONFLICT -> !refusal.facts().containsKey("field");
            default -> false;
        };
    }

    private CompletableFuture<CycleAnswer> await(Question asked, Progress progress, long deadline, int plansLeft) {
        if (progress.answer() != null) {
            return CompletableFuture.completedFuture(progress.answer().get());
        }
        long left = deadline - System.nanoTime();
        if (left <= 0 || plansLeft == 0 || !heap.holdPoll()) {
            return defer(asked);
        }
        return plans.done(asked.job(), progress.subject())
                .thenApply(nothing -> true)
                .completeOnTimeout(false, left, TimeUnit.NANOSECONDS)
                .thenComposeAsync(
                        planned -> {
                            heap.release();
                            return planned
                                    ? await(
                                            asked,
                                            advance(
                                                    asked,
                                                    job -> CycleRules.resume(
                                                            job, asked.replica(), asked.cycle(), asked.incarnation())),
                                            deadline,
                                            plansLeft - 1)
                                    : defer(asked);
                        },
                        woken);
    }

    private CompletableFuture<CycleAnswer> defer(Question asked) {
        Progress last =
                advance(asked, job -> CycleRules.defer(job, asked.replica(), asked.cycle(), asked.incarnation()));
        return CompletableFuture.completedFuture(requireNonNull(last.answer()).get());
    }

    private Progress advance(Question asked, Function<ExpertJob, Replica> step) {
        return writer.changeInGroup(asked.job(), job -> {
            Replica replica = step.apply(job);
            return replica.isPlanning()
                    ? new Progress(null, SharedPlans.subject(requireNonNull(replica.awaited)))
                    : new Progress(CycleAnswer.of(job, replica, asked.form()), "");
        });
    }
}
