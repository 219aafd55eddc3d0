package dev.ballast.roster.rules.supervision;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.generations.Drain;
import dev.ballast.roster.rules.generations.Drains;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.Generations;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;

/** What a failed program, a silent member or a failed check does to the members and to their generation. */
public final class Failures {
    private final Supplier<RosterData> roster;
    private final Members members;
    private final RunLedger ledger;
    private final Recovery recovery;
    private final Generations generations;
    private final Drains drains;
    private final List<Decision> decisions;
    private final Instant now;

    public Failures(
            Supplier<RosterData> roster,
            Members members,
            RunLedger ledger,
            Generations generations,
            Drains drains,
            List<Decision> decisions,
            Instant now) {
        this.roster = roster;
        this.members = members;
        this.ledger = ledger;
        this.generations = generations;
        this.drains = drains;
        this.decisions = decisions;
        this.now = now;
        recovery = new Recovery(members, ledger, decisions, now);
    }

    public void fail(Member member, FailureReport report) {
        Generation generation = generations.latest();
        Failure failure = Failure.of(member, generation, report, now);
        generations.requireReached(failure.generation());
        if (member.hasEnded() || member.hasReported(report)) {
            return;
        }
        Health.Exit exit = new Health.Exit(report.exitStatus(), now, report.sequence(), report.maxFailures());
        Member failed = member.with(member.health().exited(exit));
        members.put(failed);
        boolean current = failure.generation() == generation.number() && generation.includes(member);
        FailureReport.Next next = possible(report.next());
        // Once some have finished, no generation could form in which all restart.
        boolean leaves = next == FailureReport.Next.LEAVE
                || next == FailureReport.Next.FAIL_RUN
                || (next == FailureReport.Next.RESTART_ALL && generations.state() == RosterState.FINISHING);
        if (current && drains.current() != null && failure.followsPeer()) {
            // A peer that stopped for the drain broke its connections.
            drains.stopped(leaves ? failed.gone(MemberState.LEFT, now) : failed);
            return;
        }
        if (current) {
            failInGeneration(member, failure, next, leaves);
        } else if (leaves && member.state() == MemberState.ASSIGNED) {
            // Its program ran on from an earlier generation, whose first failure explains this one best.
            Failure first = ledger.run().failure();
            recovery.lookInto(
                    first != null && failure.followsPeer() ? first : failure,
                    member.name(),
                    roster.get().settings());
        }
        if (leaves) {
            dismiss(failed, failure);
        }
    }

    /** Once some workers have finished, the others can only restart alone, and not if they meet at a Gloo store. */
    private FailureReport.Next possible(FailureReport.Next wanted) {
        if (wanted != FailureReport.Next.RESTART_WORKERS) {
            return wanted;
        }
        RosterSettings settings = roster.get().settings();
        if (settings.mode() == RosterMode.COLLECTIVE) {
            return FailureReport.Next.RESTART_ALL;
        }
        if (generations.state() != RosterState.FINISHING) {
            return wanted;
        }
        return settings.glooEndpoint() == null ? FailureReport.Next.RESTART_SELF : FailureReport.Next.LEAVE;
    }

    private void failInGeneration(Member member, Failure failure, FailureReport.Next next, boolean leaves) {
        Generation generation = generations.latest();
        boolean alone = next == FailureReport.Next.RESTART_SELF;
        Failure traced = alone && failure.cause() == Cause.CRASH ? failure : recovery.trace(failure, roster.get());
        // After a generation has ended for a known reason, its programs' failures are no news.
        if (ledger.run().unbooked()) {
            recovery.lookInto(traced, member.name(), roster.get().settings());
            if (next == FailureReport.Next.FAIL_RUN) {
                ledger.giveUp(failure.describe() + ", which is fatal");
            }
        }
        if (!leaves && !alone) {
            if (next == FailureReport.Next.RESTART_ALL) {
                ledger.restartAllAfter(generation);
            }
            generations.endFor(member, failure.cause(), failure.describe());
        } else if (generations.state() == RosterState.FINISHING
                || (alone && generations.state() == RosterState.RUNNING)) {
            ledger.failedAlone(traced, generation, alone);
        }
    }

    private void dismiss(Member member, Failure failure) {
        members.put(member.gone(MemberState.LEFT, now));
        decisions.add(new Decision("MEMBERS_LEFT", member.name() + " left: " + failure.describe()));
        generations.endFor(member, failure.cause(), failure.describe());
    }

    public void silence(List<String> names) {
        List<Member> silent = names.stream()
                .map(members::find)
                .filter(member -> member != null && member.present())
                .toList();
        if (silent.isEmpty()) {
            return;
        }
        silent.forEach(member -> members.put(member.gone(MemberState.SILENT, now)));
        String what = Words.list(silent.stream().map(Member::name).toList()) + " went silent";
        decisions.add(new Decision("MEMBERS_SILENT", what));
        for (Member member : silent) {
            if (member.health().preempted()) {
                // Its platform ended it before it could leave.
                generations.endFor(
                        member,
                        Cause.PREEMPTED,
                        Drain.forPreempted(member.name()).reason());
                continue;
            }
            if (generations.latest().includes(member) && ledger.run().unbooked()) {
                recovery.lookInto(
                        Failure.found(member, generations.latest(), Cause.LOST_MEMBER, "", now),
                        member.name(),
                        roster.get().settings());
            }
            generations.endFor(member, Cause.LOST_MEMBER, what);
        }
    }

    public void checked(Member member, boolean passed, String output) {
        if (passed) {
            members.put(member.with(member.health().checkDue(false)));
        } else if (member.present()) {
            generations.endFor(member, Cause.FAILED_CHECK, recovery.failCheck(member, generations.latest(), output));
        }
    }

    /** Blames the suspect, now that the roll call is over. */
    public void conclude(Failure suspect) {
        boolean givesUp = recovery.blame(generations.latest());
        Member member = members.find(suspect.member());
        if (member != null && givesUp) {
            dismiss(member, suspect);
        } else if (member != null
                && recovery.hasBetterSpare(member, roster.get().phase().steering())) {
            generations.endFor(member, suspect.cause(), suspect.describe());
        }
        // With parameter servers, programs run on through a failure, and still have the devices that a check would
        // need.
        if (generations.state() == RosterState.FORMING
                && roster.get().settings().mode() == RosterMode.COLLECTIVE) {
            recovery.askForChecks(generations.latest());
        }
    }
}
