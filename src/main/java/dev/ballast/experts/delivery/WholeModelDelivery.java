package dev.ballast.experts.delivery;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.loads.CountedReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.planning.TriggerSchedule;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** A delivery that plans from whole windows and has one rearrangement in flight, with a deadline for each phase. */
public abstract class WholeModelDelivery implements Delivery {
    private static final TimerName PHASE_DEADLINE = TimerName.of("experts.phase");

    @Override
    public void configured(ExpertJob job, ExpertSettings before) {
        // A changed cool-down does not wait for the old one.
        if (!job.settings().coolDown().equals(before.coolDown())
                && job.dueAt(TriggerSchedule.NEXT_LOOK).isPresent()) {
            TriggerSchedule.coolDown(job);
        }
        TriggerSchedule.lookSoon(job);
    }

    @Override
    public void reported(ExpertJob job, LoadWindow before, List<CountedReport> reports) {
        if (before.reports() == 0) {
            job.effects().startTimer(Windows.REPORT_DEADLINE, job.settings().reportDeadline());
        }
        if (Windows.open(job).isReady(job) && !before.isReady(job)) {
            TriggerSchedule.lookSoon(job);
        }
    }

    @Override
    public void makeWay(ExpertJob job, Collection<Integer> deadRanks) {
        job.inFlight().ifPresent(inFlight -> {
            boolean staging = inFlight.state() == RearrangementState.STAGING;
            List<Integer> awaited = deadRanks.stream()
                    .filter(inFlight.participants()::contains)
                    .distinct()
                    .sorted()
                    .toList();
            if (awaited.isEmpty()) {
                throw Refusal.conflict(
                                "rearrangement %d is %s; %s",
                                inFlight.id(), inFlight.state(), staging ? "wait for it or cancel it" : "wait for it")
                        .with("rearrangement", inFlight.id());
            }
            finish(
                    job,
                    inFlight,
                    staging ? RearrangementState.CANCELLED : RearrangementState.DONE,
                    "superseded by a plan around dead " + Words.naming("rank", awaited));
        });
    }

    @Override
    public void cancel(ExpertJob job, Rearrangement staging, String reason) {
        finish(job, staging, RearrangementState.CANCELLED, reason);
    }

    @Override
    public Waiting waiting(ExpertJob job, Rearrangement inFlight) {
        return new Waiting(missingRanks(job, inFlight), job.dueAt(PHASE_DEADLINE));
    }

    @Override
    public Set<String> timerKinds() {
        return Set.of(PHASE_DEADLINE.kind());
    }

    @Override
    public void timerDue(ExpertJob job, TimerName timer) {
        job.inFlight().ifPresent(inFlight -> deadlinePassed(job, inFlight));
    }

    /** Ends the rearrangement in flight, and starts the cool-down. */
    public static void finish(ExpertJob job, Rearrangement inFlight, RearrangementState outcome, String reason) {
        Lifecycle.finish(job, inFlight, outcome, reason);
        job.effects().cancelTimer(PHASE_DEADLINE);
        TriggerSchedule.coolDown(job);
    }

    protected static void setDeadline(ExpertJob job, Duration term) {
        job.effects().startTimer(PHASE_DEADLINE, term);
    }

    /** The ranks that the present phase waits for. */
    protected List<Integer> missingRanks(ExpertJob job, Rearrangement inFlight) {
        return List.of();
    }

    /** The present phase has run past the deadline that was set for it. */
    protected void deadlinePassed(ExpertJob job, Rearrangement inFlight) {}
}
