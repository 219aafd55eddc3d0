package dev.ballast.roster.rules.supervision;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.Steering;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import java.time.Instant;
import java.util.List;

/**
 * Finds out whose a failure is. One member's end makes its peers fail too, and a lost member says nothing, so the first
 * report proves little: a roll call hears from all before anybody is blamed, and before the next generation forms.
 */
public final class Recovery {
    private final Members members;
    private final RunLedger ledger;
    private final List<Decision> decisions;
    private final Instant now;

    public Recovery(Members members, RunLedger ledger, List<Decision> decisions, Instant now) {
        this.members = members;
        this.ledger = ledger;
        this.decisions = decisions;
        this.now = now;
    }

    /** Starts a roll call, or adds to the one that is open. */
    public void lookInto(Failure failure, RosterSettings settings) {
        if (ledger.run().suspect() == null && !settings.confirmTimeout().isZero()) {
            members.move(
                    member -> member.present()
                            && member.health().confirms()
                            && !member.name().equals(failure.member()),
                    member -> member.with(member.health().awaited(true)));
        }
        ledger.suspect(failure);
    }

    public void confirm(Member member) {
        members.put(member.with(member.health().awaited(false)));
    }

    public List<String> unconfirmed() {
        return members.view().values().stream()
                .filter(Member::unconfirmed)
                .map(Member::name)
                .sorted()
                .toList();
    }

    public boolean awaitsConfirmation() {
        return members.any(Member::unconfirmed);
    }

    /** Charges the suspect with its failure. True if that is one more than its launcher bears. */
    public boolean blame(Generation generation) {
        Failure charged = ledger.run().failure();
        Failure failure = ledger.blame(generation);
        Member member = members.find(failure.member());
        if (member == null || failure.equals(charged)) {
            return false;
        }
        Health health = member.health().charged(now);
        members.put(member.with(health));
        if (failure.cause() == Cause.LOST_MEMBER) {
            return false;
        }
        long own = Health.recent(health.failures(), now)
                .filter(at -> !at.isBefore(member.since()))
                .count();
        Integer borne = health.exit() == null ? null : health.exit().maxFailures();
        boolean tooMany = member.present() && borne != null && own > borne;
        decisions.add(new Decision(
                "MEMBER_FAILED",
                "Failure: " + failure.describe()
                        + (tooMany ? "; it gives up after " + Words.count(own, "failure") + " within an hour" : "")));
        return tooMany;
    }

    /** Whether a spare stands ready that is less in doubt than this member. */
    public boolean hasBetterSpare(Member member, Steering steering) {
        FailingHosts failing = new FailingHosts(members.view().values(), now);
        return members.any(spare -> spare.state() == MemberState.SPARE
                && spare.role() == member.role()
                && !steering.cordons(spare)
                && failing.doubt(spare) < failing.doubt(member));
    }
}
