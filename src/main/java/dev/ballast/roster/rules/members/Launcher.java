package dev.ballast.roster.rules.members;

import org.jspecify.annotations.Nullable;

/**
 * What the launcher of a member takes part in, and which run it was started for.
 *
 * @param drains whether it answers a drain
 * @param runId the same for all members of one run, if the user gave one
 * @param command a digest of what it was told to run, which stands in for a missing {@code runId}
 */
public record Launcher(
        boolean drains,
        Checks checks,
        @Nullable String runId,
        @Nullable String command) {
    public static final Launcher NONE = new Launcher(false, Checks.NEVER, null, null);

    /** When it tests its node. */
    public enum Checks {
        NEVER,
        AT_START,
        /** At its start, and whenever a failure has ended its generation. */
        AFTER_FAILURES
    }
}
