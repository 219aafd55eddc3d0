package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.roster.rules.supervision.Run;
import java.time.Instant;
import java.util.List;

/**
 * The small part of a roster's state, which most changes touch.
 *
 * @param since when the present wait or run began
 * @param lastCall whether enough workers have come and more are being waited for
 * @param refusals why members were turned away, for clients that show their users no reply
 */
public record Phase(
        RosterState state,
        Instant since,
        boolean lastCall,
        long arrivals,
        List<String> refusals,
        Run run,
        Steering steering) {

    /** The first release stored neither of the last two. */
    public Phase {
        if (run == null) {
            run = Run.assumed(state, since);
        }
        steering = requireNonNullElse(steering, Steering.NONE);
    }
}
