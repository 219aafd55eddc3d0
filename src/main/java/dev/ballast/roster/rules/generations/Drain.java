package dev.ballast.roster.rules.generations;

import dev.ballast.roster.rules.members.Notice;
import dev.ballast.roster.rules.supervision.Cause;
import org.jspecify.annotations.Nullable;

/**
 * The orderly end of a generation, in which all programs save at one step and stop.
 *
 * @param member the one that was pre-empted, if that is the cause
 * @param closes whether the run ends with it
 * @param step the furthest at which a member has offered to stop
 * @param notice what the members are told: DRAIN, and then SAVE or STOP
 */
public record Drain(Cause cause, String reason, @Nullable String member, boolean closes, long step, Notice notice) {
    public static Drain toRegroup(String reason) {
        return new Drain(Cause.REGROUP, reason, null, false, 0, Notice.DRAIN);
    }

    public static Drain toClose() {
        return new Drain(Cause.REGROUP, "the run is being stopped", null, true, 0, Notice.DRAIN);
    }

    public static Drain forPreempted(String member) {
        return new Drain(Cause.PREEMPTED, member + " was pre-empted", member, false, 0, Notice.DRAIN);
    }

    public @Nullable Long stopStep() {
        return notice == Notice.SAVE ? step : null;
    }

    Drain at(long latest, Notice next) {
        return new Drain(cause, reason, member, closes, latest, next);
    }

    Drain closing() {
        return new Drain(cause, reason, member, true, step, notice);
    }
}
