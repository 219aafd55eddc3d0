package dev.ballast.experts.changes;

import dev.ballast.experts.model.Delivery;
import dev.ballast.experts.model.ExpertJob;
import org.springframework.stereotype.Component;

/** For engines that read a file at start-up: there is nobody to wait for. */
@Component
class ImmediateCourier implements Courier {
    private final Lifecycle lifecycle;

    ImmediateCourier(Lifecycle lifecycle) {
        this.lifecycle = lifecycle;
    }

    @Override
    public Delivery delivery() {
        return Delivery.IMMEDIATE;
    }

    @Override
    public void deliver(ExpertJob job, Rearrangement change) {
        lifecycle.commit(job, change, null, "the delivery is IMMEDIATE");
        lifecycle.finish(job, change, RearrangementState.DONE, "placement version " + job.liveVersion() + " is live");
    }
}
