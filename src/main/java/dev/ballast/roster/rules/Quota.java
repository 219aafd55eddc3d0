package dev.ballast.roster.rules;

import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How many members of each role a generation takes. */
public record Quota(RosterSettings settings, Protocol protocol) {

    int least(Role role) {
        return protocol.least(settings, role);
    }

    int most(Role role) {
        return protocol.most(settings, role);
    }

    boolean allows(Role role, int count) {
        return count >= least(role) && count <= most(role);
    }

    String noun(Role role) {
        return protocol.noun(role);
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
        return member.present() && member.protocol().isReady(settings, now);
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
