package dev.ballast.roster.rules.generations;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.supervision.FailingHosts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** A new generation, its members in their places, and what the history says of it. */
record Formation(Generation generation, List<Member> seated, Decision decision) {

    static Formation of(Map<Role, List<Member>> chosen, RosterData data, Instant now) {
        Map<Role, List<Generation.Seat>> seats = new EnumMap<>(Role.class);
        List<Member> seated = new ArrayList<>();
        List<String> moved = new ArrayList<>();
        chosen.forEach((role, picked) -> {
            List<Generation.Seat> row = new ArrayList<>();
            for (Member member : data.settings().sortIp() ? Seating.byAddress(picked) : Seating.arrange(picked)) {
                if (member.position() != null && member.position() != row.size()) {
                    moved.add("%s from %d to %d".formatted(member.name(), member.position(), row.size()));
                }
                seated.add(member.seatedAt(row.size()));
                row.add(new Generation.Seat(member.name(), member.endpoint()));
            }
            seats.put(role, row);
        });
        Map<String, String> replaced = data.run().underWay() ? replaced(data.generation(), seats) : Map.of();
        List<String> takeovers = replaced.entrySet().stream()
                .map(each -> each.getKey() + " took the place of " + each.getValue())
                .toList();
        Generation generation = new Generation(data.generation().number() + 1, now, seats, replaced);
        FailingHosts failing = new FailingHosts(data.members().values(), now);
        List<String> aside = data.members().values().stream()
                .filter(member -> member.present() && data.generation().includes(member) && failing.doubt(member) > 0)
                .map(Member::name)
                .filter(name -> !generation.names(Role.WORKER).contains(name))
                .sorted()
                .toList();
        String message = "Generation %d formed with %s%s%s%s"
                .formatted(
                        generation.number(),
                        generation.sizes(data.quota().noun(Role.WORKER)),
                        moved.isEmpty() ? "" : ", moving " + Words.list(moved),
                        takeovers.isEmpty() ? "" : "; " + Words.list(takeovers),
                        aside.isEmpty() ? "" : "; put aside, as the host keeps failing: " + Words.list(aside));
        return new Formation(generation, seated, new Decision("GENERATION_FORMED", message));
    }

    private static Map<String, String> replaced(Generation before, Map<Role, List<Generation.Seat>> seats) {
        Map<String, String> replaced = new TreeMap<>();
        seats.forEach((role, row) -> {
            List<String> earlier = before.names(role);
            List<String> later = row.stream().map(Generation.Seat::name).toList();
            Set<String> stayed = new HashSet<>(earlier);
            stayed.retainAll(new HashSet<>(later));
            for (int place = 0; place < Math.min(earlier.size(), later.size()); place++) {
                if (!stayed.contains(earlier.get(place)) && !stayed.contains(later.get(place))) {
                    replaced.put(later.get(place), earlier.get(place));
                }
            }
        });
        return replaced;
    }
}
