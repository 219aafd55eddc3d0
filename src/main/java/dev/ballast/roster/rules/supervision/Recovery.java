package dev.ballast.roster.rules.supervision;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.Steering;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Launcher;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Hang;
import dev.ballast.roster.rules.progress.Hangs;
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

    /**
     * Whose fault a reported failure is. The member that reports a hang, a timeout or a broken connection may only have
     * been waiting, so the progress reports decide. Where they cannot, nobody is charged.
     */
    Failure trace(Failure reported, RosterData data) {
        Generation generation = data.generation();
        Hang hang = data.run().alarms().hang();
        if (reported.cause() == Cause.HANG) {
            return hang.members().isEmpty() || hang.culprit() != null ? reported : reported.among(hang.members());
        }
        if (!reported.followsPeer()
                || generation.of(Role.WORKER).size()
                                + generation.of(Role.SERVER).size()
                        == 1) {
            return reported;
        }
        if (hang.members().isEmpty() && reported.timedOut()) {
            hang = new Hangs(ledger.progress(generation), data).furthestBehind();
        }
        Member culprit = hang.culprit() == null ? null : members.find(hang.culprit());
        if (culprit != null && !culprit.name().equals(reported.member())) {
            return Failure.found(culprit, generation, Cause.HANG, reported.lastLines(), now);
        }
        return reported.among(hang.members().isEmpty() ? List.of(reported.member()) : hang.members());
    }

    /** Starts a roll call, or adds to the one that is open. */
    void lookInto(Failure failure, String reporter, RosterSettings settings) {
        if (ledger.run().suspect() == null && !settings.confirmTimeout().isZero()) {
            members.move(
                    member -> member.present()
                            && member.health().confirms()
                            && !member.name().equals(reporter),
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

    /** Records the failure against the suspect. Returns true if that member is now over its {@code maxFailures}. */
    public boolean blame(Generation generation) {
        Failure charged = ledger.run().failure();
        Failure failure = ledger.blame(generation);
        Member member = members.find(failure.member());
        if (member == null || failure.equals(charged)) {
            return false;
        }
        if (!failure.suspects().isEmpty()) {
            decisions.add(new Decision("MEMBER_FAILED", "A failure that is charged to nobody: " + failure.describe()));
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
    boolean hasBetterSpare(Member member, Steering steering) {
        FailingHosts failing = new FailingHosts(members.view().values(), now);
        return members.any(spare -> spare.state() == MemberState.SPARE
                && spare.role() == member.role()
                && !steering.cordons(spare)
                && !spare.unchecked()
                && failing.doubt(spare) < failing.doubt(member));
    }

    /** After a failure, the nodes that took part are tested before they get a place again. */
    void askForChecks(Generation generation) {
        members.move(
                member -> member.present()
                        && generation.includes(member)
                        && member.launcher().checks() == Launcher.Checks.AFTER_FAILURES,
                member -> member.with(member.health().checkDue(true)));
    }

    /** Returns the reason for which the member is dismissed. */
    String failCheck(Member member, Generation generation, String output) {
        String reason = "the node of " + member.name() + " failed its check";
        members.put(member.with(member.health().charged(now)).gone(MemberState.LEFT, now));
        decisions.add(new Decision("CHECK_FAILED", member.name() + " left, as its node failed its check"));
        if (member.state() != MemberState.ASSIGNED) {
            ledger.record(Failure.found(member, generation, Cause.FAILED_CHECK, output, now), generation, reason);
        }
        return reason;
    }
}
