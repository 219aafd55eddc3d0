package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.roster.rules.generations.Drain;
import dev.ballast.roster.rules.supervision.Run;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The small part of a roster's state, which most changes touch.
 *
 * @param since when the present wait or run began
 * @param lastCall whether enough workers have come and more are being waited for
 * @param refusals why members were turned away, for clients that show their users no reply
 * @param drain the one that the running generation is in
 */
public record Phase(
        RosterState state,
        Instant since,
        boolean lastCall,
        long arrivals,
        List<String> refusals,
        Run run,
        Steering steering,
        @Nullable Drain drain) {

    /** The first release stored neither a run nor steering. */
    public Phase {
        if (run == null) {
            run = Run.assumed(state, since);
        }
        steering = requireNonNullElse(steering, Steering.NONE);
    }
}
