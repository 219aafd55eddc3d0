package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.roster.rules.generations.Drain;
import dev.ballast.roster.rules.generations.Drains;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.Generations;
import dev.ballast.roster.rules.generations.Quota;
import dev.ballast.roster.rules.members.Admission;
import dev.ballast.roster.rules.members.Applicant;
import dev.ballast.roster.rules.members.Departure;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.LateMembers;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.supervision.Cause;
import dev.ballast.roster.rules.supervision.Failure;
import dev.ballast.roster.rules.supervision.FailureReport;
import dev.ballast.roster.rules.supervision.Failures;
import dev.ballast.roster.rules.supervision.GenerationSummary;
import dev.ballast.roster.rules.supervision.Incident;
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
    private final Drains drains;
    private final Generations generations;
    private final Failures failures;
    private RosterSettings settings;
    private Steering steering;
    private long arrivals;

    /** {@code reports} tells what a generation's members have reported, and is asked only when something goes wrong or ends. */
    public Roster(RosterData data, LongFunction<Progress> reports, Instant now) {
        this.now = now;
        members = new Members(data.members());
        ledger = new RunLedger(data.run(), reports, decisions, now);
        recovery = new Recovery(members, ledger, decisions, now);
        drains = new Drains(data.phase().drain(), members, decisions);
        generations = new Generations(data, members, ledger, drains, decisions, now);
        failures = new Failures(this::data, members, ledger, generations, drains, decisions, now);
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

    /** The incidents that have stopped costing time. */
    public List<Incident> closedIncidents() {
        return ledger.closedIncidents();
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
        LateMembers.turnAway(applicant, data(), now);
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
            if (before.role() == Role.SERVER && (before.present() || !before.runsAs(applicant.incarnation()))) {
                ledger.restartAllAfter(generations.latest());
            }
            ledger.excuseBy(applicant.name(), Cause.REGROUP, applicant.name() + " left", generations.latest());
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
            regroupGently("the roster was declared anew");
        }
    }

    private void regroupGently(String reason) {
        if (!drains.begin(Drain.toRegroup(reason), data())) {
            generations.end(Cause.REGROUP, reason);
        }
    }

    public void leave(String name, @Nullable String incarnation, Departure how, @Nullable Integer exitStatus) {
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
        Member gone = exited.gone(how == Departure.FINISHED ? MemberState.FINISHED : MemberState.LEFT, now);
        drains.stopped(gone);
        if (how == Departure.FINISHED) {
            generations.finishFor(member);
            return;
        }
        decisions.add(new Decision("MEMBERS_LEFT", name + " left"));
        Cause cause = how == Departure.PREEMPTED ? Cause.PREEMPTED : Cause.REGROUP;
        String reason = how == Departure.PREEMPTED ? Drain.forPreempted(name).reason() : name + " left";
        if (generations.latest().includes(member)) {
            ledger.excuseBy(name, cause, reason, generations.latest());
        }
        // In a drain, the others may still be saving.
        if (drains.current() == null) {
            generations.endFor(member, cause, reason);
        }
    }

    /** Its launcher was told to go. The member leaves by itself, once its program has stopped. */
    public void preempt(String name, @Nullable String incarnation) {
        Member member = caller(name, incarnation);
        if (member.present()) {
            members.put(member.with(member.health().toldToGo()));
        }
        if (member.state() == MemberState.ASSIGNED) {
            drains.begin(Drain.forPreempted(name), data());
        }
    }

    /** Answers the drain of that generation, with the step at which the member can stop or with word that it has. */
    public void answerDrain(
            String name, @Nullable String incarnation, long generation, @Nullable Long step, boolean stopped) {
        Member member = caller(name, incarnation);
        if (generation != generations.latest().number()) {
            return;
        }
        if (stopped) {
            drains.stopped(member);
        } else {
            drains.offer(member, step);
        }
    }

    public void endDrain() {
        drains.cutShort();
    }

    public void fail(String name, @Nullable String incarnation, FailureReport report) {
        failures.fail(caller(name, incarnation), report);
    }

    public void silence(List<String> names) {
        failures.silence(names);
    }

    public void checked(String name, @Nullable String incarnation, boolean passed, String output) {
        failures.checked(caller(name, incarnation), passed, output);
    }

    public void showStacks(String name, @Nullable String incarnation, String stacks) {
        ledger.showStacks(caller(name, incarnation).name(), stacks);
    }

    private Member caller(String name, @Nullable String incarnation) {
        Member member = data().member(name);
        member.requireIncarnation(incarnation);
        return member;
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

    /** Ends the run for all members, after a drain if they take part in one. */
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
        if (!drains.begin(Drain.toClose(), data())) {
            cancel();
        }
    }

    private void cancel() {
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
            regroupGently(host + " was cordoned");
        }
    }

    public void raise(Alarms alarms) {
        ledger.raise(alarms, data());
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
        Drain drained = drains.settle(generations.state().hasGeneration());
        if (drained != null) {
            conclude(drained);
        }
        Failure suspect = ledger.run().suspect();
        if (suspect == null) {
            members.move(
                    Member::unconfirmed, member -> member.with(member.health().awaited(false)));
        } else if (recovery.awaitsConfirmation()) {
            return;
        } else if (!isOver()) {
            failures.conclude(suspect);
        }
        if (ledger.isGivenUp(settings.maxRestartsWithoutProgress())) {
            members.move(Member::present, member -> member.gone(MemberState.LEFT, now));
            finish(Outcome.FAILED, null);
        } else if (isOver()) {
            Outcome outcome = data().outcomeAtEnd();
            members.move(
                    member -> member.state() == MemberState.SPARE, member -> member.gone(MemberState.FINISHED, now));
            finish(outcome, null);
            steering = outcome == Outcome.SUCCEEDED ? steering.forNextRun(steering.closed()) : steering;
            RosterData ended = data();
            members.move(
                    member -> member.present() && LateMembers.isLate(member.name(), member.launcher(), ended, now),
                    member -> member.gone(MemberState.FINISHED, now));
        }
        generations.formIfDue(this::data);
    }

    private void conclude(Drain drain) {
        members.move(
                member -> member.present() && member.health().preempted(),
                member -> member.gone(MemberState.LEFT, now));
        if (drain.closes()) {
            cancel();
        } else if (generations.state() != RosterState.FINISHING || !isOver()) {
            generations.end(drain.cause(), drain.reason(), drain.member());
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
        String told = switch (outcome) {
            case SUCCEEDED -> "Generation " + generations.latest().number() + " finished";
            case FAILED -> "The run failed: " + ledger.run().whyFailed();
            case CANCELLED -> "The run was cancelled, as its workers left before they had finished";
        };
        decisions.add(new Decision("ROSTER_FINISHED", requireNonNullElse(message, told)));
    }
}
