package dev.ballast.experts.rules.planning;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Owner;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Triggers a rearrangement when the window is ready and the cool-down is over. Timers call it. */
public final class AutoTrigger {
    /** If the server that is planning dies, another look comes after this long. */
    private static final Duration RETRY = Duration.ofSeconds(10);

    private AutoTrigger() {}

    public static void look(ExpertJob job) {
        if (!isDue(job)) {
            return;
        }
        job.effects().startTimer(TriggerSchedule.NEXT_LOOK, RETRY);
        job.effects()
                .planLater(new PlanTask(
                        "window " + job.openWindow(),
                        PlanPriority.NORMAL,
                        0,
                        AutoTrigger::isDue,
                        AutoTrigger::prepare,
                        AutoTrigger::refused));
    }

    private static Supplier<Consumer<ExpertJob>> prepare(ExpertJob job) {
        Trigger trigger = Trigger.prepare(job, TriggerRequest.DEFAULT, Cause.AUTO);
        return () -> {
            Proposal proposal = trigger.plan();
            return later -> adopt(later, trigger, proposal);
        };
    }

    public static void reportDeadlinePassed(ExpertJob job) {
        LoadWindow window = Windows.open(job);
        List<Integer> missing = window.missingRanks(job);
        if (!missing.isEmpty()) {
            Windows.save(job, window.pastDeadline());
            job.effects()
                    .event(
                            "RANKS_SILENT",
                            "Window %d goes on without %s, silent for %s"
                                    .formatted(
                                            window.number(),
                                            Words.naming("rank", missing),
                                            Durations.format(job.settings().reportDeadline())));
            TriggerSchedule.lookSoon(job);
        }
    }

    private static boolean isDue(ExpertJob job) {
        return job.settings().trigger() == TriggerMode.AUTO
                && job.inFlight().isEmpty()
                && Trigger.reasonToWait(job, Owner.of(job)).isEmpty();
    }

    /** A plan that is out of date is dropped, and the timer that is running brings the next look. */
    private static void adopt(ExpertJob job, Trigger trigger, Proposal proposal) {
        if (isDue(job) && trigger.isCurrent(job)) {
            trigger.adopt(job, proposal);
            TriggerSchedule.coolDown(job);
        }
    }

    private static void refused(ExpertJob job, Refusal refusal) {
        job.effects().event("TRIGGER_REFUSED", "No automatic rearrangement: " + refusal.getMessage());
        TriggerSchedule.coolDown(job);
    }
}
