package dev.ballast.experts.delivery.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import java.util.List;

/** Offers layers their new experts, and ends the rearrangements that the offers belong to. */
final class Offering {
    /** Each rearrangement in flight has one, under its id. */
    static final String DEADLINE = "experts.observed";

    private Offering() {}

    static void start(ExpertJob job, Rearrangement proposed, List<ObservedLayer> layers) {
        Lifecycle.stage(job, proposed);
        int[][] target = job.planOf(proposed).to().experts();
        long serial = ObservedLayers.nextSerial(job);
        for (ObservedLayer layer : layers) {
            layer.offer(proposed.id(), target[layer.number()], serial, job.now());
            ObservedLayers.save(job, layer);
        }
        job.effects().startTimer(deadline(proposed.id()), job.settings().stageDeadline());
        finishIfConfirmed(job, proposed.id(), "the ranks hold that placement already");
    }

    static void finishIfConfirmed(ExpertJob job, long id, String reason) {
        if (ObservedLayers.offeredBy(job, id).isEmpty()) {
            Lifecycle.confirm(job, job.rearrangement(id), reason);
            job.effects().cancelTimer(deadline(id));
        }
    }

    /** Ends a rearrangement as FAILED or CANCELLED, and frees its layers. */
    static void abandon(ExpertJob job, Rearrangement staging, RearrangementState outcome, String reason) {
        for (ObservedLayer layer : ObservedLayers.offeredBy(job, staging.id())) {
            layer.endOffer(true, job.now());
            ObservedLayers.save(job, layer);
        }
        Lifecycle.finish(job, staging, outcome, reason);
        job.effects().cancelTimer(deadline(staging.id()));
    }

    static List<Integer> unconfirmedRanks(ExpertJob job, long id) {
        return ObservedLayers.offeredBy(job, id).stream()
                .flatMapToInt(layer -> requireNonNull(layer.pending())
                        .unconfirmed(job.settings().ranks()))
                .distinct()
                .sorted()
                .boxed()
                .toList();
    }

    static TimerName deadline(long id) {
        return new TimerName(DEADLINE, String.valueOf(id));
    }
}
