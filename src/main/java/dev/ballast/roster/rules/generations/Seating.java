package dev.ballast.roster.rules.generations;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.rules.members.Member;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Puts the members of one role in order. A wanted index comes first, then the place a member held, so that the fewest
 * ranks change. Those left over are seated with their host, and hosts with their rack.
 */
final class Seating {
    private static final Pattern DIGITS = Pattern.compile("\\d+");
    private static final int PADDED_DIGITS = 10;

    private final @Nullable Member[] seats;
    private final BitSet free = new BitSet();

    private Seating(int size) {
        seats = new Member[size];
        free.set(0, size);
    }

    /** Where two members held one place, the earlier in the list gets it. */
    static List<Member> arrange(List<Member> members) {
        Seating seating = new Seating(members.size());
        List<Member> rest =
                seating.seatWhereFree(members, member -> member.registration().wanted());
        rest = seating.seatWhereFree(rest, Member::position);
        Map<String, Deque<Member>> hosts = byHostInRackOrder(rest);
        seating.seatBesideOwnHost(hosts);
        hosts.values().forEach(seating::seatTogether);
        return Arrays.stream(seating.seats).map(Objects::requireNonNull).toList();
    }

    /** The order that Paddle's launcher takes under --sort_ip, whatever it is told. */
    static List<Member> byAddress(List<Member> members) {
        return arrange(members).stream()
                .sorted(Comparator.comparing(member -> padded(member.endpoint().machine())))
                .toList();
    }

    private List<Member> seatWhereFree(List<Member> members, Function<Member, @Nullable Integer> choice) {
        List<Member> rest = new ArrayList<>();
        for (Member member : members) {
            Integer seat = choice.apply(member);
            if (seat != null && free.get(seat)) {
                seat(member, seat);
            } else {
                rest.add(member);
            }
        }
        return rest;
    }

    private static Map<String, Deque<Member>> byHostInRackOrder(List<Member> members) {
        Map<String, String> racks = new HashMap<>();
        members.forEach(member -> racks.merge(
                member.endpoint().machine(),
                member.registration().rack(),
                BinaryOperator.maxBy(Comparator.naturalOrder())));
        Map<String, String> order = new HashMap<>();
        racks.forEach((host, rack) -> order.put(host, padded(rack) + "\0" + rack + "\0" + padded(host)));
        Map<String, Deque<Member>> hosts = new LinkedHashMap<>();
        members.stream()
                .sorted(Comparator.comparing((Member member) ->
                                requireNonNull(order.get(member.endpoint().machine())))
                        .thenComparingInt(member -> member.endpoint().port()))
                .forEach(member -> hosts.computeIfAbsent(member.endpoint().machine(), host -> new ArrayDeque<>())
                        .add(member));
        return hosts;
    }

    /** So that node9 sorts before node10. */
    private static String padded(String text) {
        return DIGITS.matcher(text)
                .replaceAll(run ->
                        "0".repeat(Math.max(0, PADDED_DIGITS - run.group().length())) + run.group());
    }

    private void seatBesideOwnHost(Map<String, Deque<Member>> hosts) {
        for (int seat = free.nextSetBit(0); seat >= 0; seat = free.nextSetBit(seat + 1)) {
            seatMateOf(at(seat - 1), seat, hosts);
        }
        for (int seat = free.previousSetBit(seats.length); seat >= 0; seat = free.previousSetBit(seat - 1)) {
            seatMateOf(at(seat + 1), seat, hosts);
        }
    }

    private void seatMateOf(@Nullable Member neighbour, int seat, Map<String, Deque<Member>> hosts) {
        Deque<Member> mates =
                neighbour == null ? null : hosts.get(neighbour.endpoint().machine());
        if (mates != null && !mates.isEmpty()) {
            seat(mates.remove(), seat);
        }
    }

    /** In the gap that suits the host best, spilling into others when none is wide enough. */
    private void seatTogether(Deque<Member> host) {
        while (!host.isEmpty()) {
            int best = free.nextSetBit(0);
            for (int gap = best; gap >= 0; gap = free.nextSetBit(free.nextClearBit(gap))) {
                if (merit(gap, host) > merit(best, host)) {
                    best = gap;
                }
            }
            for (int seat = best; free.get(seat) && !host.isEmpty(); seat++) {
                seat(host.remove(), seat);
            }
        }
    }

    /** Holding the whole host counts most, then touching its rack, then leaving no seat over. */
    private int merit(int gap, Deque<Member> host) {
        int end = free.nextClearBit(gap);
        String rack = host.element().registration().rack();
        boolean inRack = !rack.isEmpty() && (inRack(at(gap - 1), rack) || inRack(at(end), rack));
        return (end - gap >= host.size() ? 4 : 0) + (inRack ? 2 : 0) + (end - gap == host.size() ? 1 : 0);
    }

    private static boolean inRack(@Nullable Member member, String rack) {
        return member != null && member.registration().rack().equals(rack);
    }

    private @Nullable Member at(int seat) {
        return seat < 0 || seat >= seats.length ? null : seats[seat];
    }

    private void seat(Member member, int seat) {
        seats[seat] = member;
        free.clear(seat);
    }
}
