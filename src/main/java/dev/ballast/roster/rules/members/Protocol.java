package dev.ballast.roster.rules.members;

import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * How a member talks to its roster. The defaults are those of a member that registers, keeps a lease and hears of every
 * generation. An adapter overrides what its outside client does otherwise. A roster's members all use one protocol.
 */
public interface Protocol {
    Protocol USUAL = new Protocol() {};

    /** Names its members in messages. */
    default String noun(Role role) {
        return role.noun();
    }

    default int least(RosterSettings settings, Role role) {
        return settings.least(role);
    }

    default int most(RosterSettings settings, Role role) {
        return settings.most(role);
    }

    /** Whether the member may be given a place now. */
    default boolean isReady(RosterSettings settings, Instant now) {
        return true;
    }

    /** Whether the member has turned down a generation of the declared size. */
    default boolean declines(RosterSettings settings) {
        return false;
    }

    /** False for a member that asks only until it has a place. It gets no environment, and ends with its generation. */
    default boolean staysInTouch() {
        return true;
    }

    /** How long a member that is present may be silent. Zero when it need not call. */
    default Duration lease(RosterSettings settings, MemberState state) {
        return settings.lease();
    }

    /** What an operator should know of a roster whose members use this protocol. */
    default List<String> concerns(String job, RosterData roster) {
        return List.of();
    }
}
