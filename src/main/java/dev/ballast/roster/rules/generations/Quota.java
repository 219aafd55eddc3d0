package dev.ballast.roster.rules.generations;

import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.Steering;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.supervision.FailingHosts;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How many members of each role a generation takes. */
public record Quota(RosterSettings settings, Protocol protocol) {

    public int least(Role role) {
        return protocol.least(settings, role);
    }

    public int most(Role role) {
        return protocol.most(settings, role);
    }

    public boolean allows(Role role, int count) {
        return count >= least(role) && count <= most(role) && count % settings.multiple(role) == 0;
    }

    public String noun(Role role) {
        return protocol.noun(role);
    }

    /** The members of the next generation, those of the last one first and then by arrival. Failing hosts get only the places that are left. Empty if too few are there. */
    Optional<Map<Role, List<Member>>> choose(RosterData data, Instant now) {
        Collection<Member> members = data.members().values();
        Generation last = data.generation();
        Steering steering = data.phase().steering();
        if (members.size() < least(Role.WORKER)) {
            return Optional.empty();
        }
        Comparator<Member> seniority =
                Comparator.comparing((Member member) -> !last.includes(member)).thenComparingLong(Member::ticket);
        FailingHosts failing = new FailingHosts(members, now);
        Map<Role, List<Member>> chosen = new EnumMap<>(Role.class);
        for (Role role : Role.values()) {
            List<Member> ready = members.stream()
                    .filter(member -> member.role() == role && ready(member, now) && !steering.cordons(member))
                    .toList();
            int size = largestSize(ready, most(role), settings.multiple(role));
            if (size < least(role)) {
                return Optional.empty();
            }
            chosen.put(
                    role,
                    ready.stream()
                            .filter(member -> member.registration().fitsIn(size))
                            .sorted(Comparator.comparingInt(failing::doubt).thenComparing(seniority))
                            .limit(size)
                            .sorted(seniority)
                            .toList());
        }
        return Optional.of(chosen);
    }

    private boolean ready(Member member, Instant now) {
        return member.present()
                && !member.unchecked()
                && !member.health().preempted()
                && member.protocol().isReady(settings, now);
    }

    /** A member that wants index 5 fits only a generation of six or more. */
    private static int largestSize(List<Member> ready, int most, int multiple) {
        int size = Math.min(ready.size(), most);
        while (true) {
            int tried = size - size % multiple;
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
