package dev.ballast.roster.rules.progress;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The members that hold up a generation.
 *
 * @param certain whether they are known to be at fault, and might not just be waiting for a member that reports nothing
 */
public record Hang(List<String> members, boolean certain) {
    static final Hang NONE = new Hang(List.of(), false);

    /** The member to blame, if there is just one and no doubt. */
    public @Nullable String culprit() {
        return certain && members.size() == 1 ? members.get(0) : null;
    }

    /** Without those that are not yet {@code named}. Only the timer names a hang, as only it is sure to run on a clock that has left an outage out. */
    public Hang limitedTo(List<String> named) {
        return named.containsAll(members)
                ? this
                : new Hang(members.stream().filter(named::contains).toList(), false);
    }
}
