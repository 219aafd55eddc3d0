package dev.ballast.roster.paddle;

import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.members.Endpoint;
import org.jspecify.annotations.Nullable;

/**
 * One of the calls that a waiting Paddle launcher repeats.
 *
 * @param pod random, and new for each launcher process
 * @param rank its --rank, if it has one
 * @param nodes the size of the job, if its address declares it
 * @param sortIp whether its address says that it runs with --sort_ip
 * @param value its description of its node
 * @param caller the address that the call came from
 */
public record LauncherCall(
        String pod,
        RosterMode mode,
        Endpoint endpoint,
        @Nullable Integer rank,
        @Nullable Integer nodes,
        boolean sortIp,
        String value,
        String caller) {}
