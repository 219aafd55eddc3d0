package dev.ballast.platform.timers;

import dev.ballast.platform.Scope;

/**
 * Something that falls due: a deadline, a cool-down or a lease. Its kind is stored, so it must never be renamed.
 *
 * @param kind picks the {@link TimerHandler}
 * @param holder tells apart the timers of one kind in one scope
 */
public record Timer(Scope scope, String kind, String holder) {
    /** The only timer of its kind in the scope. */
    public Timer(Scope scope, String kind) {
        this(scope, kind, "");
    }
}
