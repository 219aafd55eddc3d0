package dev.ballast.experts.offline;

import dev.ballast.experts.formats.loads.LoadFiles;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.planner.Planner;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes plans that belong to no job, a few at a time, so that they cannot starve the jobs. */
public final class Plans {
    private final Planner planner = new Planner(1);
    private final Semaphore places;
    private final int atOnce;

    public Plans(int atOnce) {
        this.atOnce = atOnce;
        places = new Semaphore(atOnce);
    }

    /** Plans from a file of loads or routing, and perhaps a placement file. If {@code progress} throws, the plan ends. */
    public OfflinePlan plan(
            byte[] file, byte @Nullable [] placementFile, PlanOptions options, OfflinePlan.Progress progress) {
        return plan(
                () -> {
                    PlacementFile from = placementFile == null ? null : PlacementFile.read(placementFile);
                    return Boolean.TRUE.equals(options.routing())
                            ? PlanInput.of(RoutingFiles.read(file, options.routingContext()), from, options)
                            : PlanInput.of(options.stepsOf(LoadFiles.read(file)), from, options);
                },
                progress);
    }

    /** Reading the input counts as planning. */
    public OfflinePlan plan(Supplier<PlanInput> input, OfflinePlan.Progress progress) {
        if (!places.tryAcquire()) {
            throw Refusal.tooMany(
                    "the server is at its limit of %s at once; send this again shortly, or raise ballast.plans.at-once",
                    Words.count(atOnce, "plan"));
        }
        try {
            return new OfflinePlan(input.get(), planner, progress);
        } finally {
            places.release();
        }
    }
}
