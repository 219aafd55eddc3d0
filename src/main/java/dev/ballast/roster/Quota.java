package dev.ballast.roster;

import dev.ballast.roster.paddle.Role;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How many members of each role a generation takes.
 *
 * @param launchers whether the members are Paddle launchers. Each counts as a worker and brings its own servers, and
 *     none accepts a round that is smaller than its --nnodes
 */
record Quota(RosterSpec spec, boolean launchers) {

    int least(Role role) {
        return launchers ? most(role) : spec.least(role);
    }

    int most(Role role) {
        return launchers && role != Role.WORKER ? 0 : spec.most(role);
    }

    boolean allows(Role role, int count) {
        return count >= least(role) && count <= most(role);
    }

    String noun(Role role) {
        return launchers ? "launcher" : role.noun();
    }

    /** The members of the next generation, those of the last one first and then by arrival. Empty if too few are there. */
    Optional<Map<Role, List<Member>>> choose(Collection<Member> members, Generation last, Instant now) {
        if (members.size() < least(Role.WORKER)) {
            return Optional.empty();
        }
        Map<Role, List<Member>> chosen = new EnumMap<>(Role.class);
        for (Role role : Role.values()) {
            List<Member> ready = members.stream()
                    .filter(member -> member.role() == role && ready(member, now))
                    .toList();
            int size = largestSize(ready, most(role));
            if (size < least(role)) {
                return Optional.empty();
            }
            chosen.put(
                    role,
                    ready.stream()
                            .filter(member -> member.registration().fitsIn(size))
                            .sorted(Comparator.comparing((Member member) -> !last.includes(member))
                                    .thenComparingLong(Member::ticket))
                            .limit(size)
                            .toList());
        }
        return Optional.of(chosen);
    }

    private boolean ready(Member member, Instant now) {
        Launch launch = member.launch();
        return member.present() && (launch == null || launch.readyFor(spec.maxWorkers(), now));
    }

    /** A member that wants index 5 fits only a generation of six or more. */
    private static int largestSize(List<Member> ready, int most) {
        int size = Math.min(ready.size(), most);
        while (true) {
            int tried = size;
            size = (int) Math.min(
                    tried,
                    ready.stream()
                            .filter(member -> member.registration().fitsIn(tried))
                            .count());
            if (size == tried) {
                return size;
            }
        }
    }
}
