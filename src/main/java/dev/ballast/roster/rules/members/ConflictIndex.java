package dev.ballast.roster.rules.members;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Finds the few members that an applicant could be at odds with, so that thousands who arrive together are not each
 * checked against all. It may remember a member that has since changed, so it always looks at the present one.
 */
final class ConflictIndex {
    private final Map<String, Member> members;
    private final Map<Object, List<String>> byPlace = new HashMap<>();
    private final Map<Assumptions, List<String>> byAssumptions = new HashMap<>();

    private record Address(String machine, int port) {}

    private record Seat(Role role, int index) {}

    /** What a member says of the whole job. One member can stand for all who say the same. */
    private record Assumptions(Class<?> protocol, List<Claim> claims) {
        static Assumptions of(Member member) {
            return new Assumptions(
                    member.protocol().getClass(), member.registration().claims());
        }
    }

    /** {@code members} is the roster's own map, and {@link #note} must hear of each that is put there later. */
    ConflictIndex(Map<String, Member> members) {
        this.members = members;
        members.values().forEach(this::note);
    }

    void note(Member member) {
        for (Object place : placesOf(member.registration())) {
            byPlace.computeIfAbsent(place, key -> new ArrayList<>(1)).add(member.name());
        }
        byAssumptions
                .computeIfAbsent(Assumptions.of(member), key -> new ArrayList<>())
                .add(member.name());
    }

    /** One present member for each set of assumptions, and all that want the applicant's endpoint or index. Empty if it is alone. */
    List<Member> of(Applicant applicant) {
        List<Member> conflicts = new ArrayList<>();
        byAssumptions.forEach((assumptions, names) -> others(names, applicant)
                .filter(member -> Assumptions.of(member).equals(assumptions))
                .findFirst()
                .ifPresent(conflicts::add));
        for (Object place : placesOf(applicant.registration())) {
            others(byPlace.getOrDefault(place, List.of()), applicant).forEach(conflicts::add);
        }
        return conflicts;
    }

    private Stream<Member> others(List<String> names, Applicant applicant) {
        return names.stream()
                .filter(name -> !name.equals(applicant.name()))
                .map(members::get)
                .filter(member -> member != null && member.present());
    }

    private static List<Object> placesOf(Registration registration) {
        Address address = new Address(
                registration.endpoint().machine(), registration.endpoint().port());
        return registration.wanted() == null
                ? List.of(address)
                : List.of(address, new Seat(registration.role(), registration.wanted()));
    }
}
