package dev.ballast.experts.observed;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.waiting.Wakeups;
import java.util.List;
import org.springframework.stereotype.Component;

/** Tells the event history, the waiters and Prometheus what happened between the states of rearrangements. */
@Component
class Notices {
    private final Events events;
    private final Wakeups wakeups;
    private final JobMeters meters;

    Notices(Events events, Wakeups wakeups, JobMeters meters) {
        this.events = events;
        this.wakeups = wakeups;
        this.meters = meters;
    }

    /** The live placement has a new version. {@code unforeseen} are the layers that no rearrangement accounts for. */
    void believed(ExpertJob job, List<WatchedLayer> unforeseen) {
        wakeups.wake(job.scope());
        if (!unforeseen.isEmpty()) {
            events.record(
                    job.scope(),
                    "PLACEMENT_OBSERVED",
                    "The ranks report another layout of %s, now in placement version %d"
                            .formatted(Flights.naming(unforeseen), job.liveVersion()));
        }
    }

    void offeredAgain(ExpertJob job, int layers) {
        wakeups.wake(job.scope());
        meters.count(
                "ballast.experts.resends",
                "Changes of a layer that seemed dropped and were offered again",
                job.name(),
                layers);
    }

    void planned(ExpertJob job) {
        meters.count(
                "ballast.experts.layer.plans",
                "Layers planned automatically, whether or not they changed",
                job.name(),
                1);
    }
}
