package dev.ballast.roster.rules;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** All that is stored of a roster. */
public record RosterData(
        RosterSettings settings, Roster.Progress progress, Generation generation, Map<String, Member> members) {

    public static RosterData empty(RosterSettings settings, Instant now) {
        return new RosterData(
                settings,
                new Roster.Progress(RosterState.FORMING, now, false, 0, List.of()),
                Generation.NONE,
                Map.of());
    }

    public RosterState state() {
        return progress.state();
    }

    public Quota quota() {
        // All members that are present use one protocol, so any of them tells.
        for (Member member : members.values()) {
            if (member.present()) {
                return new Quota(settings, member.protocol());
            }
        }
        return new Quota(settings, Protocol.USUAL);
    }

    public Member member(String name) {
        Member member = members.get(Names.check("member", name));
        if (member == null) {
            throw Refusal.notFound("the roster has no member '%s'; register it with a PUT", name);
        }
        return member;
    }
}
