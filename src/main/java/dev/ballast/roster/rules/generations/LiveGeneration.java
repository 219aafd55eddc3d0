package dev.ballast.roster.rules.generations;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Role;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A roster's latest generation, for what is fenced by it. */
public final class LiveGeneration {
    private final RosterData data;

    public LiveGeneration(RosterData data) {
        this.data = data;
    }

    public long number() {
        return data.generation().number();
    }

    /** False before that generation has formed and once it has ended. */
    public boolean runs(long number) {
        return number == number() && data.state().hasGeneration();
    }

    /** The names in a role's places, in order. */
    public List<String> names(Role role) {
        return data.generation().names(role);
    }

    public int count(Role role) {
        return data.generation().of(role).size();
    }

    /** The role and the position of a member of the latest generation. Refuses any other caller. */
    public Map.Entry<Role, Integer> placeOf(String name, @Nullable String incarnation) {
        Member member = data.member(name);
        member.requireIncarnation(incarnation);
        if (!data.generation().includes(member) || member.state() == MemberState.WAITING) {
            throw Refusal.conflict(
                    "member %s is %s and has no rank in generation %d; wait until it is assigned",
                    name, member.state(), number());
        }
        return Map.entry(member.role(), requireNonNull(member.position()));
    }
}
