package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.Generations;
import dev.ballast.roster.rules.generations.Quota;
import dev.ballast.roster.rules.members.Admission;
import dev.ballast.roster.rules.members.Applicant;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Training;
import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.Failure;
import dev.ballast.roster.rules.supervision.FailureReport;
import dev.ballast.roster.rules.supervision.GenerationSummary;
import dev.ballast.roster.rules.supervision.Outcome;
import dev.ballast.roster.rules.supervision.Recovery;
import dev.ballast.roster.rules.supervision.RunLedger;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The state machine of one job's membership. Commands change members, and {@link #settle()} then draws the consequences
 * once for all of them. A command that refuses has changed nothing. It has no clock and no storage.
 */
public final class Roster {
    private final Instant now;
    private final List<Decision> decisions = new ArrayList<>();
    private final List<String> arrived = new ArrayList<>();
    private final Members members;
    private final RunLedger ledger;
    private final Recovery recovery;
    private final Generations generations;
    private RosterSettings settings;
    private Steering steering;
    private long arrivals;

    /** {@code trainings} tells what a generation's members have reported, and is asked only when one ends. */
    public Roster(RosterData data, LongFunction<@Nullable Training> trainings, Instant now) {
        this.now = now;
        members = new Members(data.members());
        ledger = new RunLedger(data.run(), trainings, decisions, now);
        recovery = new Recovery(members, ledger, decisions, now);
        generations = new Generations(data, members, ledger, decisions, now);
        settings = data.settings();
        steering = data.phase().steering();
        arrivals = data.phase().arrivals();
    }

    /** A view of the working state, whose members show later commands too. */
    public RosterData data() {
        return new RosterData(settings, generations.phase(arrivals, steering), generations.latest(), members.view());
    }

    public List<Decision> decisions() {
        return decisions;
    }

    /** The generations whose ending became final. */
    public List<Map.Entry<Generation, GenerationSummary>> history() {
        return ledger.history();
    }

    public Instant now() {
        return now;
    }

    public void declare(RosterSettings next) {
        if (next.equals(settings)) {
            return;
        }
        boolean occupied =
                members.any(member -> member.present() && member.protocol().staysInTouch());
        if (next.mode() != settings.mode() && occupied) {
            throw Refusal.conflict(
                    "mode is %s, but the roster is %s and has members; close it first", next.mode(), settings.mode());
        }
        if (occupied && !next.shape().equals(settings.shape())) {
            steering = steering.resizedFrom(settings.shape());
        }
        adopt(next);
    }

    /** Joins, returns, or repeats an earlier request. {@code proposed} is the roster that the member believes in. */
    public void join(Applicant applicant, RosterSettings proposed, int memberLimit) {
        Admission.checkOpen(steering);
        Member before = members.find(applicant.name());
        if (before != null && Admission.repeats(applicant, before)) {
            recovery.confirm(before);
            return;
        }
        List<Member> others = members.atOddsWith(applicant);
        others.forEach(other -> Admission.checkAgainst(applicant, other));
        RosterSettings next = Admission.agreedSettings(applicant, proposed, data(), others.isEmpty());
        Admission.checkPlace(applicant, next);
        if (before == null) {
            members.makeRoom(memberLimit);
        }
        if (!next.equals(settings)) {
            adopt(next);
        }
        if (before != null && generations.latest().includes(before)) {
            if (before.role() != Role.WORKER && (before.present() || !before.runsAs(applicant.incarnation()))) {
                ledger.restartAllAfter(generations.latest());
            }
            ledger.excuseBy(applicant.name(), generations.latest());
            generations.endFor(before, Cause.REGROUP, applicant.name() + " restarted");
        }
        if (others.isEmpty()) {
            generations.beginWait();
        }
        members.put(Member.arriving(applicant, before, ++arrivals, now));
        arrived.add(applicant.name());
    }

    private void adopt(RosterSettings next) {
        boolean sameEnvironment = next.mode() == settings.mode()
                && next.heterStages().equals(settings.heterStages())
                && Objects.equals(next.glooEndpoint(), settings.glooEndpoint());
        settings = next;
        decisions.add(new Decision("ROSTER_DECLARED", "The roster is " + next.shape()));
        Quota quota = data().quota();
        boolean fits = Arrays.stream(Role.values())
                .allMatch(
                        role -> quota.allows(role, generations.latest().of(role).size()));
        if (!sameEnvironment) {
            ledger.restartAllAfter(generations.latest());
        }
        if (!(fits && (sameEnvironment || !quota.protocol().staysInTouch()))) {
            generations.end(Cause.REGROUP, "the roster was declared anew");
        }
    }

    /** Goes without having failed. A member that is {@code finished} has done its work, and disturbs nobody. */
    public void leave(String name, @Nullable String incarnation, boolean finished, @Nullable Integer exitStatus) {
        Member member = members.find(name);
        if (member == null) {
            return;
        }
        member.requireIncarnation(incarnation);
        if (member.hasEnded()) {
            return;
        }
        Member exited = exitStatus == null
                ? member
                : member.with(member.health().exited(new Health.Exit(exitStatus, now, null, null)));
        members.put(exited.gone(finished ? MemberState.FINISHED : MemberState.LEFT, now));
        if (finished) {
            generations.finishFor(member);
            return;
        }
        decisions.add(new Decision("MEMBERS_LEFT", name + " left"));
        if (generations.latest().includes(member)) {
            ledger.excuseBy(name, generations.latest());
        }
        generations.endFor(member, Cause.REGROUP, name + " left");
    }

    public void fail(String name, @Nullable String incarnation, FailureReport report) {
        Member member = data().member(name);
        member.requireIncarnation(incarnation);
        Generation generation = generations.latest();
        long number = requireNonNullElse(report.generation(), generation.number());
        generations.requireReached(number);
        if (member.hasEnded() || member.hasReported(report)) {
            return;
        }
        Health.Exit exit = new Health.Exit(report.exitStatus(), now, report.sequence(), report.maxFailures());
        Member failed = member.with(member.health().exited(exit));
        members.put(failed);
        ledger.raise(ledger.run().alarms().without(name));
        // Once some have finished, no generation could form in which all restart.
        boolean leaves = report.next() == FailureReport.Next.LEAVE
                || (report.next() == FailureReport.Next.RESTART_ALL && generations.state() == RosterState.FINISHING);
        boolean restartsAll = !leaves && report.next() == FailureReport.Next.RESTART_ALL;
        Failure failure = Failure.of(member, number, report, now);
        if (number == generation.number() && generation.includes(member)) {
            // After a generation has ended for a known reason, its programs' failures are no news.
            if (ledger.run().unbooked()) {
                recovery.lookInto(failure, settings);
            }
            if (restartsAll) {
                ledger.restartAllAfter(generation);
                generations.endFor(member, failure.cause(), failure.describe());
            }
        } else if (leaves && member.state() == MemberState.ASSIGNED) {
            // Its program ran on from an earlier generation, whose first failure explains this one best.
            Failure first = ledger.run().failure();
            recovery.lookInto(first != null && failure.followsPeer() ? first : failure, settings);
        }
        if (leaves) {
            dismiss(failed, failure);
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
            if (generations.latest().includes(member) && ledger.run().unbooked()) {
                recovery.lookInto(Failure.lost(member, generations.latest().number(), now), settings);
            }
            generations.endFor(member, Cause.LOST_MEMBER, what);
        }
    }

    public void confirm(String name) {
        recovery.confirm(data().member(name));
    }

    public void endRollCall() {
        silence(recovery.unconfirmed());
    }

    public void endLastCall() {
        generations.endLastCall();
    }

    /** Ends that generation if it still runs, so that many members who ask at once cause one restart. */
    public void regroup(long number, String reason) {
        generations.requireReached(number);
        if (number == generations.latest().number() && generations.state().hasGeneration()) {
            ledger.restartAllAfter(generations.latest());
            generations.end(Cause.REGROUP, reason);
        }
    }

    /** Ends the run for all members. */
    public void close(long number, boolean stayClosed) {
        Generation generation = generations.latest();
        if (number != generation.number()) {
            throw Refusal.conflict(
                    "generation is %d, but the roster is at %d; look at it again before you close it",
                    number, generation.number());
        }
        if (stayClosed && !steering.closed()) {
            decisions.add(new Decision("ROSTER_CLOSED", "The roster takes no members until it is reopened"));
        }
        steering = steering.forNextRun(stayClosed || steering.closed());
        members.move(Member::present, member -> member.gone(MemberState.FINISHED, now));
        if (generations.state() != RosterState.FINISHED) {
            finish(Outcome.CANCELLED, "The roster was closed");
        }
    }

    public void reopen() {
        if (steering.closed()) {
            steering = steering.forNextRun(false);
            decisions.add(new Decision("ROSTER_REOPENED", "The roster takes members again"));
        }
    }

    /** Keeps a host's members out of all generations, the running one included, or lets them in again. */
    public void cordon(String host, boolean cordon) {
        Steering next = steering.withCordon(host, cordon);
        if (next.equals(steering)) {
            return;
        }
        steering = next;
        decisions.add(
                cordon
                        ? new Decision("HOST_CORDONED", host + " is cordoned")
                        : new Decision("HOST_UNCORDONED", host + " is no longer cordoned"));
        if (generations.state() == RosterState.RUNNING
                && members.any(member -> member.state() == MemberState.ASSIGNED && next.cordons(member))) {
            generations.end(Cause.REGROUP, host + " was cordoned");
        }
    }

    public void raise(Alarms alarms) {
        decisions.addAll(alarms.newsSince(ledger.run().alarms()));
        ledger.raise(alarms);
    }

    public void update(Member member, Protocol protocol) {
        members.put(member.with(protocol));
    }

    public void noteRefusal(String message) {
        generations.noteRefusal(message);
    }

    public void settle() {
        if (!arrived.isEmpty()) {
            decisions.add(new Decision("MEMBERS_CAME", Words.list(arrived) + " came"));
        }
        Failure suspect = ledger.run().suspect();
        if (suspect == null) {
            members.move(
                    Member::unconfirmed, member -> member.with(member.health().awaited(false)));
        } else if (recovery.awaitsConfirmation()) {
            return;
        } else if (!isOver()) {
            conclude(suspect);
        }
        if (isOver()) {
            Outcome outcome = data().outcomeAtEnd();
            members.move(
                    member -> member.state() == MemberState.SPARE, member -> member.gone(MemberState.FINISHED, now));
            finish(outcome, null);
            steering = outcome == Outcome.SUCCEEDED ? steering.forNextRun(false) : steering;
        }
        generations.formIfDue(this::data);
    }

    private void conclude(Failure suspect) {
        boolean givesUp = recovery.blame(generations.latest());
        Member member = members.find(suspect.member());
        if (member != null && givesUp) {
            dismiss(member, suspect);
        } else if (member != null && recovery.hasBetterSpare(member, steering)) {
            generations.endFor(member, suspect.cause(), suspect.describe());
        }
    }

    private boolean isOver() {
        return generations.state() == RosterState.FINISHING
                ? members.none(MemberState.ASSIGNED)
                : generations.state() == RosterState.FORMING
                        && ledger.run().underWay()
                        && !members.any(Member::present);
    }

    private void finish(Outcome outcome, @Nullable String message) {
        generations.finish(outcome);
        if (ledger.run().suspect() != null) {
            recovery.blame(generations.latest());
        }
        ledger.finish(outcome);
        Failure failure = ledger.run().failure();
        String told = switch (outcome) {
            case SUCCEEDED -> "Generation " + generations.latest().number() + " finished";
            case FAILED -> "The run failed: " + requireNonNull(failure).describe();
            case CANCELLED -> "The run was cancelled, as its workers left before they had finished";
        };
        decisions.add(new Decision("ROSTER_FINISHED", requireNonNullElse(message, told)));
    }
}
