package dev.ballast.roster;

import dev.ballast.roster.paddle.Claim;
import dev.ballast.roster.paddle.Role;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Finds the few members that an applicant could be at odds with, so that thousands who arrive together are not each
 * checked against all. It may remember a member that has since changed, so it always looks at the present one.
 */
final class Rivals {
    private final Map<String, Member> members;
    private final Map<Object, List<String>> byPlace = new HashMap<>();
    private final Map<Belief, List<String>> byBelief = new HashMap<>();

    private record Address(String machine, int port) {}

    private record Seat(Role role, int index) {}

    /** Members that say the same of the job agree with an applicant all alike. */
    private record Belief(boolean launcher, List<Claim> claims) {
        static Belief of(Member member) {
            return new Belief(member.launch() != null, member.registration().claims());
        }
    }

    /** {@code members} is the roster's own map, and {@link #note} must hear of each that is put there later. */
    Rivals(Map<String, Member> members) {
        this.members = members;
        members.values().forEach(this::note);
    }

    void note(Member member) {
        for (Object place : placesOf(member.registration())) {
            byPlace.computeIfAbsent(place, key -> new ArrayList<>(1)).add(member.name());
        }
        byBelief.computeIfAbsent(Belief.of(member), key -> new ArrayList<>()).add(member.name());
    }

    /** One present member of each belief, and all that want the applicant's endpoint or index. Empty if it is alone. */
    List<Member> of(Applicant applicant) {
        List<Member> rivals = new ArrayList<>();
        byBelief.forEach((belief, names) -> others(names, applicant)
                .filter(member -> Belief.of(member).equals(belief))
                .findFirst()
                .ifPresent(rivals::add));
        for (Object place : placesOf(applicant.registration())) {
            others(byPlace.getOrDefault(place, List.of()), applicant).forEach(rivals::add);
        }
        return rivals;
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
