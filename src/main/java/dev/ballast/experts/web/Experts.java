package dev.ballast.experts.web;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.rules.loads.WindowStatus;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.store.ExpertStore;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Reads how a job's expert balancing is doing. */
@Service
public class Experts {
    private final ExpertStore store;

    /** The placement that ranks are to run on. */

    /** The open window, with its sums. */
    public record WindowLoads(
            WindowStatus window,
            @Schema(description = "`[layer][expert]`") long[][] counts) {}

    public record LivePlacement(
            long version,
            int ranks,
            SortedSet<Integer> deadRanks,

            @Schema(description = "`[layer][slot]`; -1 is an empty slot")
            int[][] placement,

            @Schema(description = "Under dispatch `TABLE`: `[layer][sender][expert]`, a slot")
            int @Nullable [][][] table) {}

    Experts(ExpertStore store) {
        this.store = store;
    }

    public ExpertStatus status(String name) {
        return store.read(name, job -> ExpertStatus.of(job, store));
    }

    public LivePlacement placement(String name) {
        return store.read(name, job -> {
            int ranks = job.rankSet().shape().ranks();
            DispatchTable table = job.live().table();
            return new LivePlacement(
                    job.liveVersion(),
                    ranks,
                    job.rankSet().deadRanks(),
                    job.live().experts(),
                    table == null ? null : table.bySender(ranks));
        });
    }

    public WindowLoads window(String name) {
        return store.read(
                name,
                job -> new WindowLoads(
                        Windows.open(job).status(job), Windows.open(job).sums()));
    }

    public RoutingStatus routing(String name) {
        return store.read(name, RoutingStatus::of);
    }

    /** The newest complete window, or else the open one, on the live placement, by layer and rank. */
    public double[][] rankLoads(String name) {
        return store.read(
                name,
                job -> job.settings()
                        .serving()
                        .rankLoads(
                                job.live(),
                                Windows.newestComplete(job)
                                        .orElse(Windows.open(job))
                                        .sums()));
    }
}
