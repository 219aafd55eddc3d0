package dev.ballast.roster.rules.generations;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.Phase;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.Steering;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.Outcome;
import dev.ballast.roster.rules.supervision.RunLedger;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Forms and ends a roster's generations, and so moves it between its states. */
public final class Generations {
    private static final int REFUSALS_KEPT = 8;
    private static final String GROWTH = "more workers came";

    private final Members members;
    private final RunLedger ledger;
    private final Drains drains;
    private final List<Decision> decisions;
    private final Instant now;
    private Generation latest;
    private RosterState state;
    private Instant since;
    private boolean lastCall;
    private List<String> refusals;

    /** Form the next generation as soon as the minimum is there, with no last call. */
    private boolean urgent;

    public Generations(
            RosterData data, Members members, RunLedger ledger, Drains drains, List<Decision> decisions, Instant now) {
        this.drains = drains;
        this.members = members;
        this.ledger = ledger;
        this.decisions = decisions;
        this.now = now;
        latest = data.generation();
        state = data.state();
        since = data.phase().since();
        lastCall = data.phase().lastCall();
        refusals = data.phase().refusals();
        // After a roll call or node checks, the next generation forms without waiting for lastCall.
        urgent = state == RosterState.FORMING && (data.run().suspect() != null || awaitsChecks());
    }

    public Generation latest() {
        return latest;
    }

    public RosterState state() {
        return state;
    }

    public Phase phase(long arrivals, Steering steering) {
        return new Phase(state, since, lastCall, arrivals, refusals, ledger.run(), steering, drains.current());
    }

    public void requireReached(long number) {
        if (number > latest.number()) {
            throw Refusal.conflict("generation is %d, but the roster has only reached %d", number, latest.number());
        }
    }

    public void noteRefusal(String message) {
        if (refusals.size() < REFUSALS_KEPT && !refusals.contains(message)) {
            refusals = Stream.concat(refusals.stream(), Stream.of(message)).toList();
            decisions.add(new Decision("LAUNCHER_REFUSED", message));
        }
    }

    /** For the first member to come. */
    public void beginWait() {
        if (state == RosterState.FORMING) {
            since = now;
        }
    }

    public void endLastCall() {
        urgent |= lastCall;
    }

    /** Ends the running generation, if this member had a place in it. */
    public void endFor(Member member, Cause cause, String reason) {
        if (member.state() == MemberState.ASSIGNED && state == RosterState.RUNNING) {
            end(cause, reason, member.name());
        }
    }

    public void end(Cause cause, String reason) {
        end(cause, reason, null);
    }

    public void end(Cause cause, String reason, @Nullable String causedBy) {
        if (!state.hasGeneration()) {
            return;
        }
        // A member that never calls again cannot be carried into the next generation.
        members.move(
                Member::present,
                member -> !member.protocol().staysInTouch() && member.state() == MemberState.ASSIGNED
                        ? member.gone(MemberState.FINISHED, now)
                        : member.in(MemberState.WAITING));
        moveTo(RosterState.FORMING);
        urgent = true;
        ledger.ended(latest, cause, reason, causedBy);
    }

    public void finishFor(Member member) {
        if (member.state() == MemberState.ASSIGNED && state == RosterState.RUNNING) {
            moveTo(RosterState.FINISHING);
            decisions.add(new Decision(
                    "GENERATION_FINISHING",
                    member.name() + " is the first of generation " + latest.number() + " to finish"));
        }
    }

    public void finish(Outcome outcome) {
        if (state.hasGeneration()) {
            ledger.endedWithRun(latest, outcome);
        }
        moveTo(RosterState.FINISHED);
    }

    public void formIfDue(Supplier<RosterData> roster) {
        if (state == RosterState.FINISHED && !members.none(MemberState.WAITING)) {
            moveTo(RosterState.FORMING);
            ledger.reset();
        }
        RosterData data = roster.get();
        if (!data.settings().declared()
                || state == RosterState.FINISHING
                || state == RosterState.FINISHED
                || drains.current() != null
                || (state == RosterState.FORMING && awaitsChecks())) {
            return;
        }
        Map<Role, List<Member>> chosen = data.quota().choose(data, now).orElse(Map.of());
        int workers = chosen.getOrDefault(Role.WORKER, List.of()).size();
        boolean running = state == RosterState.RUNNING;
        if (workers <= (running ? latest.of(Role.WORKER).size() : 0)) {
            lastCall = false;
            if (running) {
                makeSparesOfTheWaiting();
            }
        } else if (urgent
                || workers == data.settings().most(Role.WORKER)
                || data.settings().lastCall().isZero()) {
            lastCall = false;
            if (!drains.begin(Drain.toRegroup(GROWTH), data)) {
                form(Formation.of(chosen, data, now));
            }
        } else {
            lastCall = true;
        }
    }

    /** Whether members of the run are testing their nodes, whose places are not given away meanwhile. */
    private boolean awaitsChecks() {
        return ledger.run().underWay() && members.any(member -> member.unchecked() && latest.includes(member));
    }

    private void form(Formation formation) {
        end(Cause.REGROUP, GROWTH);
        Generation next = formation.generation();
        if (!next.of(Role.SERVER).equals(latest.of(Role.SERVER))) {
            ledger.restartAllAfter(latest);
        }
        formation.seated().forEach(members::put);
        makeSparesOfTheWaiting();
        latest = next;
        refusals = List.of();
        moveTo(RosterState.RUNNING);
        ledger.formed(next);
        decisions.add(formation.decision());
    }

    private void moveTo(RosterState next) {
        if (!state.leadsTo(next)) {
            throw new IllegalStateException("a roster cannot go from " + state + " to " + next);
        }
        state = next;
        since = now;
        lastCall = false;
    }

    private void makeSparesOfTheWaiting() {
        members.move(member -> member.state() == MemberState.WAITING, member -> member.in(MemberState.SPARE));
    }
}
