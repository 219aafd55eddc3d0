package dev.ballast.roster.rules.generations;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.Role;
import java.time.Instant;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One settled assignment of places. It never changes: any change of members makes the next one.
 *
 * @param replaced by newcomer, the member of the generation before whose place it took
 */
public record Generation(long number, Instant formedAt, Map<Role, List<Seat>> seats, Map<String, String> replaced) {
    public static final Generation NONE = new Generation(0, Instant.EPOCH, Map.of(), Map.of());

    /** The first release did not store who was replaced. */
    public Generation {
        replaced = requireNonNullElse(replaced, Map.of());
    }

    /** One place in it. */
    public record Seat(String name, Endpoint endpoint) {}

    public List<Seat> of(Role role) {
        return seats.getOrDefault(role, List.of());
    }

    public boolean includes(Member member) {
        Integer position = member.position();
        List<Seat> row = of(member.role());
        return position != null
                && position < row.size()
                && row.get(position).name().equals(member.name());
    }

    public List<String> names(Role role) {
        return of(role).stream().map(Seat::name).toList();
    }

    public Lineup lineup(List<Integer> heterStages) {
        Map<Role, List<Endpoint>> endpoints = new EnumMap<>(Role.class);
        seats.forEach((role, row) ->
                endpoints.put(role, row.stream().map(Seat::endpoint).toList()));
        return new Lineup(of(Role.WORKER).size(), endpoints, heterStages);
    }

    /** "3 workers and 2 servers". */
    public String sizes(String workerNoun) {
        return Words.list(Arrays.stream(Role.values())
                .filter(role -> !of(role).isEmpty())
                .map(role -> Words.count(of(role).size(), role == Role.WORKER ? workerNoun : role.noun()))
                .toList());
    }

    /** Null for a name that has no rank in it. */
    public @Nullable Integer rankOf(String name) {
        int worker = names(Role.WORKER).indexOf(name);
        int server = worker < 0 ? names(Role.SERVER).indexOf(name) : -1;
        return worker >= 0
                ? (Integer) worker
                : server >= 0 ? (Integer) (of(Role.WORKER).size() + server) : null;
    }

    public @Nullable String hostOf(String name) {
        return seats.values().stream()
                .flatMap(List::stream)
                .filter(seat -> seat.name().equals(name))
                .map(seat -> seat.endpoint().machine())
                .findAny()
                .orElse(null);
    }
}
