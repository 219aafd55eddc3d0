package dev.ballast.experts.delivery.immediate;

import dev.ballast.experts.delivery.WholeModelDelivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import org.springframework.stereotype.Component;

/** Makes a plan live at once: there is nobody to wait for. */
@Component
class ImmediateDelivery extends WholeModelDelivery {
    @Override
    public DeliveryMode mode() {
        return DeliveryMode.IMMEDIATE;
    }

    @Override
    public void start(ExpertJob job, Rearrangement proposed) {
        Rearrangement committed =
                Lifecycle.commit(job, Lifecycle.stage(job, proposed), null, "the delivery is IMMEDIATE");
        finish(job, committed, RearrangementState.DONE, "placement version " + job.liveVersion() + " is live");
    }
}
