package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far one FastDeploy round has come, and what each observation of the coordinator adds to that.
 *
 * @param complaint why the round is expected to fail, or why its trigger waits
 * @param lastSeen when the coordinator last answered, or when COPYING began
 */
record ReloadProgress(
        Stage stage, int idleSightings, @Nullable String complaint, Instant lastSeen) {
    /** The coordinator takes up a trigger within half a second, and is looked at about once a second. */
    private static final int IDLE_SIGHTINGS_ALLOWED = 5;

    /** It shows DONE for up to 30 s, so a longer blind spell may have hidden it. */
    private static final Duration BLIND_SPELL = Duration.ofSeconds(20);

    /** The longest that the copy to the devices is waited for once the coordinator is FREE again. */
    private static final Duration LONGEST_COPY = Duration.ofMinutes(5);

    private static final String RESTARTED = "FastDeploy restarted during the round";

    enum Stage {
        AWAITING_FREE,
        /** Committed before the trigger is sent, which therefore happens at most once. */
        TRIGGERED,
        STAGING,
        LOADED,
        SWITCH_SENT,
        /** FREE comes 30 s after LOAD_SUCC, even during the switch, whose DONE then lasts under half a second. */
        COPYING,
        /** DONE was seen, but the plan has not been read back. */
        SWITCHED
    }

    /** What the poller is to do once the new state is committed. */
    enum Action {
        WATCH,
        SEND_TRIGGER,
        SEND_SWITCH,
        SUCCEED,
        FAIL
    }

    /** What the coordinator's plan file was written by. */
    enum PlanFile {
        UNREAD,
        FROM_START,
        FROM_ROUND
    }

    record Step(ReloadProgress progress, Action action) {}

    /**
     * One look at the deployment.
     *
     * @param unreachable the instances that gave no answer, in words
     * @param unstaged the ranks that have failed or not finished, in words
     * @param countersFell whether the coordinator's counters were reset since the last look, as a switch does
     */
    record Observation(
            Instant at,
            EngineStatus status,
            List<String> unreachable,
            List<String> unstaged,
            PlanFile plan,
            boolean countersFell,
            boolean maySwitch,
            boolean needsSwitchCall) {}

    static ReloadProgress begin(Instant now) {
        return new ReloadProgress(Stage.AWAITING_FREE, 0, null, now);
    }

    /**
     * The step from AWAITING_FREE.
     *
     * @param hazards what rules out the trigger, in words
     * @param loading the ranks that it must wait for, in words
     */
    Step beforeTrigger(Instant at, EngineStatus status, List<String> hazards, List<String> loading) {
        if (!hazards.isEmpty()) {
            return fail("it was not triggered, as " + Words.list(hazards));
        }
        if (status == EngineStatus.FREE && loading.isEmpty()) {
            return new Step(new ReloadProgress(Stage.TRIGGERED, 0, null, at), Action.SEND_TRIGGER);
        }
        String obstacle = status == EngineStatus.FREE ? Words.list(loading) : "the coordinator is " + status;
        return new Step(new ReloadProgress(stage, 0, obstacle, at), Action.WATCH);
    }

    /** The step from any later stage. */
    Step next(Observation seen) {
        if (stage == Stage.COPYING && seen.status() != EngineStatus.DONE) {
            return copying(seen);
        }
        if (stage == Stage.SWITCHED && seen.status() != EngineStatus.DONE) {
            return new Step(this, Action.SUCCEED);
        }
        return switch (seen.status()) {
            case UNKNOWN -> new Step(this, Action.WATCH);
            case DOING -> to(Stage.STAGING, seen, Action.WATCH);
            case LOAD_SUCC -> loaded(seen);
            case DONE -> to(Stage.SWITCHED, seen, seen.plan() == PlanFile.FROM_ROUND ? Action.SUCCEED : Action.WATCH);
            case FREE -> free(seen);
        };
    }

    ReloadProgress complaining(String why) {
        return new ReloadProgress(stage, idleSightings, why, lastSeen);
    }

    /** LOAD_SUCC follows a failure and a timeout too, so only the instances' own results say that all is staged. */
    private Step loaded(Observation seen) {
        if (stage == Stage.SWITCH_SENT) {
            return to(stage, seen, Action.WATCH);
        }
        List<String> faults = Stream.concat(seen.unstaged().stream(), seen.unreachable().stream())
                .toList();
        if (faults.isEmpty() && seen.maySwitch()) {
            return new Step(new ReloadProgress(Stage.SWITCH_SENT, 0, null, seen.at()), Action.SEND_SWITCH);
        }
        return new Step(
                new ReloadProgress(Stage.LOADED, 0, faults.isEmpty() ? null : Words.list(faults), seen.at()),
                Action.WATCH);
    }

    private Step free(Observation seen) {
        if (stage != Stage.TRIGGERED && stage != Stage.STAGING && seen.plan() == PlanFile.FROM_START) {
            return fail(RESTARTED);
        }
        boolean unwatched = Duration.between(lastSeen, seen.at()).compareTo(BLIND_SPELL) > 0 && complaint == null;
        boolean couldSwitch = seen.needsSwitchCall() ? stage == Stage.SWITCH_SENT : stage == Stage.LOADED || unwatched;
        if (couldSwitch && seen.unstaged().isEmpty()) {
            return new ReloadProgress(Stage.COPYING, 0, complaint, seen.at()).copying(seen);
        }
        if (unwatched) {
            return fail("the round ended while Ballast could not watch it, and shows no sign of a switch");
        }
        if (stage == Stage.TRIGGERED && idleSightings < IDLE_SIGHTINGS_ALLOWED) {
            return new Step(new ReloadProgress(stage, idleSightings + 1, complaint, seen.at()), Action.WATCH);
        }
        String how = switch (stage) {
            case TRIGGERED -> "the coordinator stayed FREE: the trigger did not arrive, or the gather failed at once";
            case STAGING -> "the coordinator could not gather the statistics from every instance, or has restarted";
            default ->
                complaint == null && seen.unstaged().isEmpty()
                        ? "the weights were staged, but no switch call came in time; check `role`, `cordon` and `holdSwitch`"
                        : "staging failed";
        };
        String why = complaint == null ? Words.list(seen.unreachable()) : complaint;
        return fail(why.isEmpty() ? how : how + ": " + why);
    }

    private Step copying(Observation seen) {
        if (seen.plan() == PlanFile.FROM_START) {
            return fail(RESTARTED);
        }
        if (seen.countersFell() && seen.unstaged().isEmpty()) {
            return to(Stage.SWITCHED, seen, Action.SUCCEED);
        }
        if (Duration.between(lastSeen, seen.at()).compareTo(LONGEST_COPY) < 0) {
            return new Step(this, Action.WATCH);
        }
        return fail("the weights were staged, but no switch was seen within " + Durations.format(LONGEST_COPY)
                + (complaint == null ? "" : " (" + complaint + ")")
                + "; check that the first instance holds global rank 0, and `role` and `cordon`");
    }

    private Step to(Stage next, Observation seen, Action action) {
        return new Step(new ReloadProgress(next, 0, next == stage ? complaint : null, seen.at()), action);
    }

    private Step fail(String why) {
        return new Step(complaining(why), Action.FAIL);
    }
}
