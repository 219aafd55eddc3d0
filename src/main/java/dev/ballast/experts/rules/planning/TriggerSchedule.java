package dev.ballast.experts.rules.planning;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.experts.rules.TriggerMode;
import dev.ballast.experts.rules.loads.Windows;
import java.time.Duration;

/** Sets the timer at which {@link AutoTrigger} next looks at a job. */
public final class TriggerSchedule {
    /** Due at once to ask for a look, or at the end of the cool-down to hold one back. */
    public static final TimerName NEXT_LOOK = TimerName.of("experts.trigger");

    private TriggerSchedule() {}

    /** Asks for a look now, unless a cool-down is running. */
    public static void lookSoon(ExpertJob job) {
        if (job.settings().trigger() == TriggerMode.AUTO && job.dueAt(NEXT_LOOK).isEmpty()) {
            job.effects().startTimer(NEXT_LOOK, Duration.ZERO);
        }
    }

    public static void coolDown(ExpertJob job) {
        job.effects().startTimer(NEXT_LOOK, job.settings().coolDown());
    }

    /** For a delivery that chooses its own times to plan. */
    public static void stop(ExpertJob job) {
        job.effects().cancelTimer(NEXT_LOOK);
        job.effects().cancelTimer(Windows.REPORT_DEADLINE);
    }
}
