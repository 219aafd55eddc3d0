package dev.ballast.roster.rules.members;

import dev.ballast.platform.Refusal;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A roster's members through one transaction. */
public final class Members {
    private final Map<String, Member> byName;

    /** Made for the first applicant, as most commands have no use for it. */
    private @Nullable ConflictIndex conflicts;

    public Members(Map<String, Member> stored) {
        byName = new HashMap<>(stored);
    }

    public Map<String, Member> view() {
        return Collections.unmodifiableMap(byName);
    }

    public @Nullable Member find(String name) {
        return byName.get(name);
    }

    public boolean any(Predicate<Member> which) {
        return byName.values().stream().anyMatch(which);
    }

    public boolean none(MemberState wanted) {
        return !any(member -> member.state() == wanted);
    }

    public List<Member> atOddsWith(Applicant applicant) {
        if (conflicts == null) {
            conflicts = new ConflictIndex(byName);
        }
        return conflicts.of(applicant);
    }

    public void put(Member member) {
        byName.put(member.name(), member);
        if (conflicts != null) {
            conflicts.note(member);
        }
    }

    public void move(Predicate<Member> which, UnaryOperator<Member> how) {
        byName.replaceAll((name, member) -> which.test(member) ? how.apply(member) : member);
    }

    /** Forgets the member that has been gone longest, if the roster is full. */
    public void makeRoom(int limit) {
        if (byName.size() >= limit) {
            Member oldest = byName.values().stream()
                    .filter(member -> !member.present())
                    .min(Comparator.comparingLong(Member::ticket))
                    .orElseThrow(() -> Refusal.invalid(
                            "the roster holds its limit of %d members; remove spares, or raise ballast.roster.members",
                            limit));
            byName.remove(oldest.name());
        }
    }
}
