package dev.ballast.platform.timers;

import dev.ballast.platform.Scope;
import java.util.List;

/** A bean that acts when timers of one kind fall due. */
public record TimerHandler(String kind, Action action) {
    /** A bean for handlers whose kinds are known only at start-up. */
    public record Group(List<TimerHandler> handlers) {}

    /** What to do then. */
    public interface Action {
        /**
         * Runs under the scope's lock, in the transaction that removes the timers, so it takes effect once whichever
         * replica dies. All jobs share a few threads for this, so it must be quick. If it throws, it is tried again.
         */
        void run(Scope scope, List<String> holders);
    }
}
