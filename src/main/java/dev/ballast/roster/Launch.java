package dev.ballast.roster;

import java.time.Duration;
import java.time.Instant;

/**
 * What is kept of a member that is a Paddle launcher.
 *
 * @param value its description of its node, which it must get back character for character
 * @param heardAt the last call that was stored
 * @param declinedSize the size of a round that it was given and still asked again, or 0
 */
record Launch(String value, Instant heardAt, int declinedSize) {
    /** A waiting launcher calls twice a second. One that is handed out as a peer while dead hangs all the others. */
    private static final Duration FRESH = Duration.ofSeconds(5);

    boolean readyFor(int size, Instant now) {
        return declinedSize != size && now.isBefore(heardAt.plus(FRESH));
    }

    boolean needsRefresh(Instant now) {
        return now.isAfter(heardAt.plus(FRESH.dividedBy(2)));
    }
}
