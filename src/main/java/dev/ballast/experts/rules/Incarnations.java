package dev.ballast.experts.rules;

import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The processes that have spoken for one rank or replica.
 *
 * @param superseded the earlier ones, newest first
 */
public record Incarnations(@Nullable String current, List<String> superseded) {
    public static final Incarnations NONE = new Incarnations(null, List.of());

    private static final int KEPT = 32;

    /** Refuses a process whose place was taken. {@code who} is the rank or replica, in words. */
    public Incarnation judge(@Nullable String claim, String who) {
        if (claim == null) {
            return current == null ? Incarnation.NEVER_NAMED : Incarnation.LEFT_OUT;
        }
        if (claim.equals(current)) {
            return Incarnation.SAME;
        }
        if (superseded.contains(claim)) {
            throw Refusal.conflict(
                    "incarnation '%s' of %s was superseded by '%s'; stop the older process", claim, who, current);
        }
        return current == null ? Incarnation.FIRST : Incarnation.NEW;
    }

    public Incarnations after(@Nullable String claim) {
        return claim == null || claim.equals(current)
                ? this
                : new Incarnations(
                        claim,
                        Stream.concat(Stream.ofNullable(current), superseded.stream())
                                .limit(KEPT)
                                .toList());
    }
}
