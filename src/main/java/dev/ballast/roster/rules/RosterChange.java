package dev.ballast.roster.rules;

import dev.ballast.roster.rules.members.Member;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * What one transaction did to a roster.
 *
 * @param members those that are new or differ
 * @param forgotten the names that were dropped to make room
 */
public record RosterChange(RosterData before, RosterData after, List<Member> members, List<String> forgotten) {

    public static RosterChange between(RosterData before, RosterData after) {
        List<Member> changed = new ArrayList<>();
        int kept = 0;
        for (Member member : after.members().values()) {
            Member old = before.members().get(member.name());
            kept += old == null ? 0 : 1;
            if (!Objects.equals(member, old)) {
                changed.add(member);
            }
        }
        List<String> forgotten = kept == before.members().size()
                ? List.of()
                : before.members().keySet().stream()
                        .filter(name -> !after.members().containsKey(name))
                        .toList();
        return new RosterChange(before, after, changed, forgotten);
    }

    public boolean formed() {
        return after.generation().number() != before.generation().number();
    }

    public boolean changesNothing() {
        return members.isEmpty()
                && !formed()
                && before.settings().equals(after.settings())
                && before.phase().equals(after.phase());
    }
}
