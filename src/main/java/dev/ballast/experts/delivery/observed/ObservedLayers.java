package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.mindie.MindieMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.MindieSettings;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;

/** Finds and stores a job's layers. */
final class ObservedLayers {
    private ObservedLayers() {}

    /** A layer that was never stored starts from the live placement. */
    static ObservedLayer get(ExpertJob job, int number) {
        return job.table(ObservedLayer.class).find(number).orElseGet(() -> {
            int ranks = job.settings().ranks();
            return new ObservedLayer(
                    number,
                    ranks,
                    job.live().experts()[number].clone(),
                    noTraffic(job.settings()),
                    new ReportRound(ranks, new BitSet(), 0, job.now(), job.now()));
        });
    }

    /** Those that have experts. */
    static List<ObservedLayer> all(ExpertJob job) {
        job.table(ObservedLayer.class).prefetch(0, job.settings().layers());
        return Arrays.stream(job.settings().moeLayers())
                .mapToObj(number -> get(job, number))
                .toList();
    }

    /** Those with an offer that not all ranks have confirmed. */
    static List<ObservedLayer> offered(ExpertJob job) {
        return job.head().anyInFlight()
                ? all(job).stream().filter(layer -> layer.pending() != null).toList()
                : List.of();
    }

    static List<ObservedLayer> offeredBy(ExpertJob job, long rearrangement) {
        return offered(job).stream()
                .filter(layer -> requireNonNull(layer.pending()).rearrangement() == rearrangement)
                .toList();
    }

    static void save(ExpertJob job, ObservedLayer layer) {
        job.table(ObservedLayer.class).put(layer.number(), layer);
    }

    /** No lower than the time, so that a relay's cursor holds even if the job is deleted and declared again. */
    static long nextSerial(ExpertJob job) {
        return Math.max(
                all(job).stream().mapToLong(ObservedLayer::lastSerial).max().orElse(0) + 1,
                job.now().toEpochMilli());
    }

    /** MindIE-SD's mode A2A needs a row for each rank, and the others only their sum. */
    static long[][] noTraffic(ExpertSettings settings) {
        MindieSettings mindie = settings.mindie();
        return new long[mindie != null && mindie.mode() == MindieMode.A2A ? settings.ranks() : 1][settings.experts()];
    }

    static String naming(Collection<ObservedLayer> layers) {
        return Words.naming("layer", layers.stream().map(ObservedLayer::number).toList());
    }
}
