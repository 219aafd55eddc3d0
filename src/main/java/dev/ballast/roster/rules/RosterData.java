package dev.ballast.roster.rules;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.Quota;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.supervision.Ending;
import dev.ballast.roster.rules.supervision.Failure;
import dev.ballast.roster.rules.supervision.Outcome;
import dev.ballast.roster.rules.supervision.Run;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** All that is stored of a roster. */
public record RosterData(RosterSettings settings, Phase phase, Generation generation, Map<String, Member> members) {

    public static RosterData empty(RosterSettings settings, Instant now) {
        return new RosterData(
                settings,
                new Phase(RosterState.FORMING, now, false, 0, List.of(), Run.NONE, Steering.NONE, null),
                Generation.NONE,
                Map.of());
    }

    public RosterState state() {
        return phase.state();
    }

    public Run run() {
        return phase.run();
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

    public boolean handedOff() {
        return state() == RosterState.RUNNING && !quota().protocol().staysInTouch();
    }

    public boolean isAssigned(String name) {
        Member member = members.get(name);
        return member != null && member.state() == MemberState.ASSIGNED;
    }

    /** Whether the member has a place, and its program has not been replaced since that time in milliseconds. */
    public boolean runsSince(String name, long time) {
        if (!isAssigned(name)) {
            return false;
        }
        Health.Exit exit = member(name).health().exit();
        return exit == null || exit.at().toEpochMilli() < time;
    }

    /** Whether the workers have all gone and some had finished, so that their servers have nobody to wait for. */
    public boolean workersDone() {
        if (state() == RosterState.FINISHING) {
            return seated(Role.WORKER).noneMatch(member -> member.state() == MemberState.ASSIGNED);
        }
        return run().underWay()
                && seated(Role.WORKER).anyMatch(member -> member.state() == MemberState.FINISHED)
                && seated(Role.WORKER).noneMatch(Member::present);
    }

    /** The outcome of a run whose last member has gone. */
    Outcome outcomeAtEnd() {
        Failure failure = run().latestFailure();
        Ending ending = run().ending();
        // A member that restarted alone, and then finished, has made good its failure.
        boolean unfinished = failure != null
                && Arrays.stream(Role.values())
                        .flatMap(this::seated)
                        .anyMatch(member -> member.name().equals(failure.member())
                                && member.state() != MemberState.FINISHED
                                && !failure.at().isBefore(generation.formedAt()));
        if (run().suspect() != null || (ending == null ? unfinished : ending.byFailure())) {
            return Outcome.FAILED;
        }
        return seated(Role.WORKER).allMatch(member -> member.state() == MemberState.FINISHED || member.present())
                ? Outcome.SUCCEEDED
                : Outcome.CANCELLED;
    }

    private Stream<Member> seated(Role role) {
        return generation.names(role).stream().map(members::get).filter(Objects::nonNull);
    }
}
