package dev.ballast.console;

import dev.ballast.experts.delivery.engine.FleetView;
import dev.ballast.experts.rules.trial.Verdict;
import dev.ballast.experts.trial.TrialView;
import org.jspecify.annotations.Nullable;

/** What an operator should do next with a fleet, on the way from shadow mode over a canary and a trial to live. */
public enum NextStep {
    CONNECT(
            "Start an engine",
            "Set BALLAST_URL and BALLAST_JOB where it runs. Its replicas appear here at their first cycle."),
    MEND(
            "See to the replicas in trouble",
            "The table below says what is wrong with each. Forget one that has gone for good."),
    WAIT(
            "Wait for the verdict",
            "The replicas alternate between the two balancers. If Ballast is slower, their engines take over."),
    RESUME("Resume the triggers", "While the job is paused, Ballast moves nothing by itself."),
    CANARY(
            "Make one replica a canary",
            "Shadow mode only predicts. One live replica shows that the engine carries out Ballast's plans."),
    TRIAL("Run a trial", "It times your own traffic under both balancers."),
    GO_LIVE("Go live", "The trial found Ballast faster."),
    STAY_LIVE("Nothing to do", "Ballast is in charge, and the trial found it faster."),
    STAY_BACK(
            "Leave the engines in charge",
            "The trial found Ballast slower. Check the job's hardware and backend before you try again."),
    HAND_BACK("Hand the fleet back", "The latest trial found Ballast slower, yet it is live."),
    EITHER("Keep either balancer", "The trial found them within 1% of each other.");

    private final String advice;
    private final String reason;

    NextStep(String advice, String reason) {
        this.advice = advice;
        this.reason = reason;
    }

    static NextStep of(FleetView fleet, FleetSummary summary, @Nullable TrialView trial, boolean paused) {
        if (!summary.troubled().isEmpty()) {
            return MEND;
        }
        if (fleet.replicas().isEmpty()) {
            return CONNECT;
        }
        if (paused) {
            return RESUME;
        }
        return switch (trial == null ? Verdict.CANCELLED : trial.verdict()) {
            case RUNNING -> WAIT;
            case FASTER -> fleet.shadow() ? GO_LIVE : STAY_LIVE;
            case SLOWER -> fleet.shadow() ? STAY_BACK : HAND_BACK;
            case NO_DIFFERENCE -> EITHER;
            case INCONCLUSIVE, CANCELLED ->
                fleet.shadow() && !summary.hasCanary() && summary.candidate() != null ? CANARY : TRIAL;
        };
    }

    public String advice() {
        return advice;
    }

    public String reason() {
        return reason;
    }
}
