package dev.ballast.roster;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** All that is stored of a roster. */
record RosterData(RosterSpec spec, Roster.Progress progress, Generation generation, Map<String, Member> members) {

    static RosterData empty(RosterSpec spec, Instant now) {
        return new RosterData(
                spec, new Roster.Progress(RosterState.FORMING, now, false, 0, List.of()), Generation.NONE, Map.of());
    }

    RosterState state() {
        return progress.state();
    }

    Quota quota() {
        // Launchers never share a roster with others, so any member that is present tells.
        for (Member member : members.values()) {
            if (member.present()) {
                return new Quota(spec, member.launch() != null);
            }
        }
        return new Quota(spec, false);
    }

    Member member(String name) {
        Member member = members.get(Names.check("member", name));
        if (member == null) {
            throw Refusal.notFound("the roster has no member '%s'; register it with a PUT", name);
        }
        return member;
    }
}
