package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far one FastDeploy round has come, and what each observation of the coordinator adds to that.
 *
 * @param complaint why the round is expected to fail
 * @param lastSeen when the coordinator last answered
 */
record ReloadProgress(
        Stage stage, int idleSightings, @Nullable String complaint, Instant lastSeen) {
    /** The coordinator takes up a trigger within half a second, and is looked at about once a second. */
    private static final int IDLE_SIGHTINGS_ALLOWED = 5;

    /** It shows DONE for up to 30 s, so a longer blind spell may have hidden it. */
    private static final Duration BLIND_SPELL = Duration.ofSeconds(20);

    enum Stage {
        AWAITING_FREE,
        /** Committed before the trigger is sent, which therefore happens at most once. */
        TRIGGERED,
        STAGING,
        LOADED,
        SWITCH_SENT,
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

    record Step(ReloadProgress progress, Action action) {}

    /**
     * One look at the deployment.
     *
     * @param unreachable the instances that gave no answer, in words
     * @param unstaged the ranks that have failed or not finished, in words
     */
    record Observation(
            Instant at,
            EngineStatus status,
            List<String> unreachable,
            List<String> unstaged,
            boolean planRead,
            boolean maySwitch) {}

    static ReloadProgress begin(Instant now) {
        return new ReloadProgress(Stage.AWAITING_FREE, 0, null, now);
    }

    Step next(Observation seen) {
        if (stage == Stage.AWAITING_FREE) {
            if (!seen.unreachable().isEmpty()) {
                return fail("it was not triggered, as " + Words.list(seen.unreachable()));
            }
            return seen.status() == EngineStatus.FREE
                    ? to(Stage.TRIGGERED, seen, Action.SEND_TRIGGER)
                    : to(stage, seen, Action.WATCH);
        }
        if (stage == Stage.SWITCHED && seen.status() != EngineStatus.DONE) {
            return new Step(this, Action.SUCCEED);
        }
        return switch (seen.status()) {
            case UNKNOWN -> new Step(this, Action.WATCH);
            case DOING -> to(Stage.STAGING, seen, Action.WATCH);
            case LOAD_SUCC -> loaded(seen);
            case DONE -> to(Stage.SWITCHED, seen, seen.planRead() ? Action.SUCCEED : Action.WATCH);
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
        if (Duration.between(lastSeen, seen.at()).compareTo(BLIND_SPELL) > 0 && complaint == null) {
            return fail(
                    "the round ended while Ballast could not watch it; the engine may have switched, and the next round will show");
        }
        if (stage == Stage.TRIGGERED && idleSightings < IDLE_SIGHTINGS_ALLOWED) {
            return new Step(new ReloadProgress(stage, idleSightings + 1, complaint, seen.at()), Action.WATCH);
        }
        String how = switch (stage) {
            case TRIGGERED -> "the coordinator stayed FREE: the trigger did not arrive, or the gather failed at once";
            case STAGING -> "the coordinator could not gather the statistics from every instance";
            case SWITCH_SENT -> "the switch call had no effect";
            default ->
                complaint == null
                        ? "the weights were staged, but no switch call came in time; check `role`, `cordon` and `holdSwitch`"
                        : "staging failed";
        };
        String why = complaint == null ? Words.list(seen.unreachable()) : complaint;
        return fail(why.isEmpty() ? how : how + ": " + why);
    }

    private Step to(Stage next, Observation seen, Action action) {
        return new Step(new ReloadProgress(next, 0, next == stage ? complaint : null, seen.at()), action);
    }

    private Step fail(String why) {
        return new Step(complaining(why), Action.FAIL);
    }
}
