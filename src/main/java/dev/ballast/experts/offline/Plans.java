package dev.ballast.experts.offline;

import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.formats.routing.RoutingSample;
import dev.ballast.experts.planner.Planner;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes plans that belong to no job, a few at a time, so that they cannot starve the jobs. */
public class Plans {
    /** Requests that may wait for another's plan. Each holds one of the server's threads. */
    private static final int MOST_SHARERS = 64;

    private final Planner planner = new Planner(1);
    private final Map<List<Object>, CompletableFuture<OfflinePlan>> inTheMaking = new ConcurrentHashMap<>();
    private final Semaphore sharers = new Semaphore(MOST_SHARERS);
    private final Semaphore makers;
    private final int atOnce;

    public Plans(int atOnce) {
        this.atOnce = atOnce;
        makers = new Semaphore(atOnce);
    }

    /** Plans from a file of loads or routing, and perhaps a placement file. Unpacking them counts as planning. */
    public OfflinePlan plan(byte[] loadFile, byte @Nullable [] placementFile, PlanOptions options) {
        return holding(makers, () -> {
            PlacementFile from = placementFile == null ? null : PlacementFile.read(placementFile);
            return Boolean.TRUE.equals(options.routing())
                    ? makeFromRouting(loadFile, from, options)
                    : make(LoadFiles.read(loadFile), from, options);
        });
    }

    public OfflinePlan planRouting(byte[] routingFile, @Nullable PlacementFile from, PlanOptions options) {
        return holding(makers, () -> makeFromRouting(routingFile, from, options));
    }

    /** All ranks of an engine ask the same question at the same moment, so equal requests share one answer. */
    public OfflinePlan planShared(LoadTrace loads, @Nullable PlacementFile from, PlanOptions options) {
        List<Object> question = List.of(loads, Optional.ofNullable(from), options);
        CompletableFuture<OfflinePlan> answer = new CompletableFuture<>();
        CompletableFuture<OfflinePlan> earlier = inTheMaking.putIfAbsent(question, answer);
        try {
            return earlier == null
                    ? answer.completeAsync(() -> holding(makers, () -> make(loads, from, options)), Runnable::run)
                            .join()
                    : holding(sharers, earlier::join);
        } catch (CompletionException failed) {
            throw failed.getCause() instanceof Refusal refusal ? refusal : failed;
        } finally {
            inTheMaking.remove(question, answer);
        }
    }

    OfflinePlan make(LoadTrace loads, @Nullable PlacementFile from, PlanOptions options) {
        return new OfflinePlan(loads, from, options, planner, OfflinePlan.Progress.NONE);
    }

    private OfflinePlan makeFromRouting(byte[] file, @Nullable PlacementFile from, PlanOptions options) {
        RoutingSample sample = options.readRouting(context -> RoutingFiles.read(file, context));
        return OfflinePlan.ofRouting(sample, from, options, planner, OfflinePlan.Progress.NONE);
    }

    private OfflinePlan holding(Semaphore places, Supplier<OfflinePlan> work) {
        if (!places.tryAcquire()) {
            throw Refusal.tooMany(
                    "the server is at its limit of %s at once; send this again shortly, or raise ballast.plans.at-once",
                    Words.count(atOnce, "plan"));
        }
        try {
            return work.get();
        } finally {
            places.release();
        }
    }
}
