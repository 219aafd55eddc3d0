package dev.ballast.roster.rules;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The state machine of one job's membership. Commands change members, and {@link #settle()} then draws the consequences
 * once for all of them. A command that refuses has changed nothing. It has no clock and no storage.
 */
public final class Roster {
    private static final int REFUSALS_KEPT = 8;

    /**
     * The small part of the state, which most changes touch.
     *
     * @param since when the present wait or run began
     * @param lastCall whether enough workers have come and more are being waited for
     * @param refusals why members were turned away, for clients that show their users no reply
     */
    public record Progress(RosterState state, Instant since, boolean lastCall, long arrivals, List<String> refusals) {}

    private final Map<String, Member> members;
    private final Instant now;
    private final List<Decision> decisions = new ArrayList<>();
    private final List<String> arrived = new ArrayList<>();
    private RosterSettings settings;
    private Generation generation;
    private RosterState state;
    private Instant since;
    private boolean lastCall;
    private long arrivals;
    private List<String> refusals;

    /** Form the next generation as soon as the minimum is there, with no last call. */
    private boolean urgent;

    /** Made for the first applicant, as most commands have no use for it. */
    private @Nullable ConflictIndex conflicts;

    public Roster(RosterData data, Instant now) {
        this.members = new HashMap<>(data.members());
        this.now = now;
        settings = data.settings();
        generation = data.generation();
        state = data.progress().state();
        since = data.progress().since();
        lastCall = data.progress().lastCall();
        arrivals = data.progress().arrivals();
        refusals = data.progress().refusals();
    }

    /** A view of the working state, which later commands show through. */
    public RosterData data() {
        return new RosterData(
                settings,
                new Progress(state, since, lastCall, arrivals, refusals),
                generation,
                Collections.unmodifiableMap(members));
    }

    public List<Decision> decisions() {
        return decisions;
    }

    public Instant now() {
        return now;
    }

    public void declare(RosterSettings next) {
        if (next.equals(settings)) {
            return;
        }
        boolean occupied = members.values().stream()
                .anyMatch(member -> member.present() && member.protocol().staysInTouch());
        if (next.mode() != settings.mode() && occupied) {
            throw Refusal.conflict(
                    "mode is %s, but the roster is %s and has members; close it first", next.mode(), settings.mode());
        }
        adopt(next);
    }

    /** Joins, returns, or repeats an earlier request. {@code proposed} is the roster that the member believes in. */
    public void join(Applicant applicant, RosterSettings proposed, int memberLimit) {
        Member before = members.get(applicant.name());
        if (before != null && repeats(applicant, before)) {
            return;
        }
        if (conflicts == null) {
            conflicts = new ConflictIndex(members);
        }
        List<Member> others = conflicts.of(applicant);
        others.forEach(other -> Admission.checkAgainst(applicant, other));
        boolean alone = others.isEmpty();
        // A member may size a roster anew for another run, but not overrule its peers or a fresh declaration.
        boolean mayDeclare = !settings.declared() || (alone && arrivals > 0);
        if (!mayDeclare && !proposed.equals(settings) && !proposed.shape().equals(settings.shape())) {
            throw Refusal.conflict(
                    "member %s expects %s, but the roster is %s; give all members the same sizes, or change the roster with a PUT",
                    applicant.name(), proposed.shape(), settings.shape());
        }
        RosterSettings next = mayDeclare || alone ? proposed : settings;
        Admission.checkPlace(applicant, next);
        if (before == null && members.size() >= memberLimit) {
            forgetOne(memberLimit);
        }
        if (!next.equals(settings)) {
            adopt(next);
        }
        if (before != null && before.state() == MemberState.ASSIGNED && state == RosterState.RUNNING) {
            endGeneration(applicant.name() + " restarted");
        }
        if (alone && state == RosterState.FORMING) {
            since = now;
        }
        put(Member.arriving(applicant, before, ++arrivals, now));
        arrived.add(applicant.name());
    }

    private static boolean repeats(Applicant applicant, Member before) {
        String incarnation = applicant.incarnation();
        if (incarnation != null && applicant.protocol().staysInTouch()) {
            if (before.superseded().contains(incarnation)) {
                throw before.supersededRefusal(incarnation);
            }
            // Or a registration that was delayed on its way would bring back a process that has exited.
            if (before.runsAs(incarnation) && !before.present() && before.state() != MemberState.SILENT) {
                throw Refusal.conflict(
                        "incarnation '%s' of member %s has ended as %s; register with a new incarnation",
                        incarnation, before.name(), before.state());
            }
        }
        return before.present()
                && before.runsAs(incarnation)
                && before.registration().equals(applicant.registration());
    }

    private void forgetOne(int memberLimit) {
        Member oldest = members.values().stream()
                .filter(member -> !member.present())
                .min(Comparator.comparingLong(Member::ticket))
                .orElseThrow(() -> Refusal.invalid(
                        "the roster holds its limit of %d members; remove spares, or raise ballast.roster.members",
                        memberLimit));
        members.remove(oldest.name());
    }

    private void adopt(RosterSettings next) {
        boolean sameEnvironment = next.mode() == settings.mode()
                && next.heterStages().equals(settings.heterStages())
                && Objects.equals(next.glooEndpoint(), settings.glooEndpoint());
        settings = next;
        decisions.add(new Decision("ROSTER_DECLARED", "The roster is " + next.shape()));
        Quota quota = data().quota();
        boolean fits = Arrays.stream(Role.values())
                .allMatch(role -> quota.allows(role, generation.of(role).size()));
        if (state.hasGeneration()
                && !(fits && (sameEnvironment || !quota.protocol().staysInTouch()))) {
            endGeneration("the roster was declared anew");
        }
    }

    /** A member that is {@code finished} has done its work, and its going disturbs nobody. */
    public void leave(String name, @Nullable String incarnation, boolean finished) {
        Member member = members.get(name);
        if (member == null) {
            return;
        }
        member.requireIncarnation(incarnation);
        if (member.state() == MemberState.LEFT || member.state() == MemberState.FINISHED) {
            return;
        }
        put(member.gone(finished ? MemberState.FINISHED : MemberState.LEFT, now));
        if (!finished) {
            decisions.add(new Decision("MEMBERS_LEFT", name + " left"));
        }
        if (member.state() == MemberState.ASSIGNED && state == RosterState.RUNNING) {
            if (finished) {
                moveTo(RosterState.FINISHING);
                decisions.add(new Decision(
                        "GENERATION_FINISHING",
                        name + " is the first of generation " + generation.number() + " to finish"));
            } else {
                endGeneration(name + " left");
            }
        }
    }

    public void silence(List<String> names) {
        List<Member> silent = names.stream()
                .map(members::get)
                .filter(member -> member != null && member.present())
                .toList();
        if (silent.isEmpty()) {
            return;
        }
        silent.forEach(member -> put(member.gone(MemberState.SILENT, now)));
        String what = Words.list(silent.stream().map(Member::name).toList()) + " went silent";
        decisions.add(new Decision("MEMBERS_SILENT", what));
        if (state == RosterState.RUNNING
                && silent.stream().anyMatch(member -> member.state() == MemberState.ASSIGNED)) {
            endGeneration(what);
        }
    }

    public void endLastCall() {
        urgent |= lastCall;
    }

    /** Ends that generation if it still runs, so that many members who ask at once cause one restart. */
    public void regroup(long number, String reason) {
        if (number > generation.number()) {
            throw Refusal.conflict("generation is %d, but the roster has only reached %d", number, generation.number());
        }
        if (number == generation.number() && state.hasGeneration()) {
            endGeneration(reason);
        }
    }

    /** Ends the run for all members. */
    public void close(long number) {
        if (number != generation.number()) {
            throw Refusal.conflict(
                    "generation is %d, but the roster is at %d; look at it again before you close it",
                    number, generation.number());
        }
        if (state != RosterState.FINISHED) {
            move(Member::present, member -> member.gone(MemberState.FINISHED, now));
            moveTo(RosterState.FINISHED);
            decisions.add(new Decision("ROSTER_FINISHED", "The roster was closed"));
        }
    }

    public void update(Member member, Protocol protocol) {
        put(member.with(protocol));
    }

    public void noteRefusal(String message) {
        if (refusals.size() < REFUSALS_KEPT && !refusals.contains(message)) {
            refusals = Stream.concat(refusals.stream(), Stream.of(message)).toList();
            decisions.add(new Decision("LAUNCHER_REFUSED", message));
        }
    }

    public void settle() {
        if (!arrived.isEmpty()) {
            decisions.add(new Decision("MEMBERS_CAME", Words.list(arrived) + " came"));
        }
        if (state == RosterState.FINISHING && none(MemberState.ASSIGNED)) {
            move(member -> member.state() == MemberState.SPARE, member -> member.gone(MemberState.FINISHED, now));
            moveTo(RosterState.FINISHED);
            decisions.add(new Decision("ROSTER_FINISHED", "Generation " + generation.number() + " finished"));
        }
        if (state == RosterState.FINISHED && !none(MemberState.WAITING)) {
            moveTo(RosterState.FORMING);
        }
        if (settings.declared() && (state == RosterState.FORMING || state == RosterState.RUNNING)) {
            formIfDue();
        }
    }

    private void formIfDue() {
        Quota quota = data().quota();
        Map<Role, List<Member>> chosen =
                quota.choose(members.values(), generation, now).orElse(Map.of());
        int workers = chosen.getOrDefault(Role.WORKER, List.of()).size();
        boolean running = state == RosterState.RUNNING;
        if (workers <= (running ? generation.of(Role.WORKER).size() : 0)) {
            lastCall = false;
            if (running) {
                makeSparesOfTheWaiting();
            }
        } else if (urgent
                || workers == settings.maxWorkers()
                || settings.lastCall().isZero()) {
            form(chosen, quota);
        } else {
            lastCall = true;
        }
    }

    private void form(Map<Role, List<Member>> chosen, Quota quota) {
        if (state == RosterState.RUNNING) {
            endGeneration("more workers came");
        }
        Map<Role, List<Generation.Seat>> seats = new EnumMap<>(Role.class);
        List<String> moved = new ArrayList<>();
        chosen.forEach((role, picked) -> {
            List<Generation.Seat> row = new ArrayList<>();
            for (Member member : Seating.arrange(picked)) {
                if (member.position() != null && member.position() != row.size()) {
                    moved.add("%s from %d to %d".formatted(member.name(), member.position(), row.size()));
                }
                put(member.seatedAt(row.size()));
                row.add(new Generation.Seat(member.name(), member.endpoint()));
            }
            seats.put(role, row);
        });
        makeSparesOfTheWaiting();
        generation = new Generation(generation.number() + 1, now, seats);
        refusals = List.of();
        moveTo(RosterState.RUNNING);
        decisions.add(new Decision(
                "GENERATION_FORMED",
                "Generation %d formed with %s%s"
                        .formatted(
                                generation.number(),
                                generation.sizes(quota.noun(Role.WORKER)),
                                moved.isEmpty() ? "" : ", moving " + Words.list(moved))));
    }

    private void endGeneration(String reason) {
        // A member that never calls again cannot be carried into the next generation.
        move(
                Member::present,
                member -> !member.protocol().staysInTouch() && member.state() == MemberState.ASSIGNED
                        ? member.gone(MemberState.FINISHED, now)
                        : member.in(MemberState.WAITING));
        moveTo(RosterState.FORMING);
        urgent = true;
        decisions.add(new Decision("GENERATION_ENDED", "Generation " + generation.number() + " ended: " + reason));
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
        move(member -> member.state() == MemberState.WAITING, member -> member.in(MemberState.SPARE));
    }

    private boolean none(MemberState wanted) {
        return members.values().stream().noneMatch(member -> member.state() == wanted);
    }

    private void move(Predicate<Member> which, UnaryOperator<Member> how) {
        members.replaceAll((name, member) -> which.test(member) ? how.apply(member) : member);
    }

    private void put(Member member) {
        members.put(member.name(), member);
        if (conflicts != null) {
            conflicts.note(member);
        }
    }
}
