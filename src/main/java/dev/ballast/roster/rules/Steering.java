package dev.ballast.roster.rules;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.members.Member;
import java.util.List;
import java.util.stream.Stream;

/**
 * What an operator has decided, beside the settings.
 *
 * @param cordoned hosts whose members get no place
 * @param earlierShapes what the roster was before it was resized, which members may still believe
 * @param closed whether members are refused until the roster is reopened
 */
public record Steering(List<String> cordoned, List<String> earlierShapes, boolean closed) {
    static final Steering NONE = new Steering(List.of(), List.of(), false);

    private static final int MOST_CORDONS = 256;
    private static final int SHAPES_KEPT = 16;

    public boolean cordons(Member member) {
        return cordoned.contains(member.endpoint().machine());
    }

    Steering withCordon(String host, boolean cordon) {
        List<String> hosts = Stream.concat(cordoned.stream(), Stream.of(host))
                .filter(each -> cordon || !each.equals(host))
                .distinct()
                .sorted()
                .toList();
        if (hosts.size() > MOST_CORDONS) {
            throw Refusal.invalid("the roster has its limit of %d cordons; lift one first", MOST_CORDONS);
        }
        return new Steering(hosts, earlierShapes, closed);
    }

    /** The first shape is always kept, as it is the one that a job's pods carry. */
    Steering resizedFrom(String shape) {
        List<String> shapes = Stream.concat(earlierShapes.stream().limit(SHAPES_KEPT - 1L), Stream.of(shape))
                .distinct()
                .toList();
        return new Steering(cordoned, shapes, closed);
    }

    Steering forNextRun(boolean stayClosed) {
        return new Steering(cordoned, List.of(), stayClosed);
    }
}
