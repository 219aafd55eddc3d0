package dev.ballast.roster;

import dev.ballast.platform.Names;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.paddle.EnvReading;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.stereotype.Service;

/** Declares rosters, admits members and tells them their roles. */
@Service
public class Rosters {
    static final String FEATURE = "roster";

    private final RosterStore store;
    private final RosterWriter writer;
    private final RosterTimers timers;
    private final Transactions transactions;
    private final ObjectProvider<Waits> waits;
    private final RosterSettings settings;
    private final Clock clock;

    Rosters(
            RosterStore store,
            RosterWriter writer,
            RosterTimers timers,
            Transactions transactions,
            ObjectProvider<Waits> waits,
            RosterSettings settings,
            Clock clock) {
        this.store = store;
        this.writer = writer;
        this.timers = timers;
        this.transactions = transactions;
        this.waits = waits;
        this.settings = settings;
        this.clock = clock;
    }

    public static Scope scope(String job) {
        return new Scope(job, FEATURE);
    }

    public RosterView show(String job) {
        return transactions.read(() -> view(job, store.get(job)));
    }

    Optional<RosterView> find(String job) {
        return store.find(job).map(snapshot -> view(job, snapshot));
    }

    /** By name. */
    public Page<MemberSummary> members(String job, Paging paging) {
        Snapshot snapshot = store.get(job);
        String after = paging.afterName();
        List<Member> rows = snapshot.data().members().values().stream()
                .filter(member -> member.name().compareTo(after) > 0)
                .sorted(Comparator.comparing(Member::name))
                .limit(paging.size() + 1L)
                .toList();
        Map<String, Instant> leaseEnds = timers.leaseEnds(scope(job));
        return Page.of(rows, paging, Member::name, member -> snapshot.summary(member, leaseEnds.get(member.name())));
    }

    public MemberView member(String job, String name) {
        return store.get(job).view(name);
    }

    /** For a poll: the registrations under way may form its generation, which spares holding it and waking it. */
    void awaitArrivals(String job) {
        writer.awaitChanges(job);
    }

    public LiveGeneration generation(String job) {
        return new LiveGeneration(store.get(job).data());
    }

    /** Gives the job a roster, of no declared size, unless it has one. */
    public void ensure(String job) {
        if (store.find(job).isEmpty()) {
            writer.createOrChange(job, roster -> {});
        }
    }

    /** Takes a member out. One that is not {@code finished} ends its generation, and the others regroup. */
    public void leave(String job, String name, @Nullable String incarnation, boolean finished) {
        Names.check("member", name);
        writer.change(job, roster -> roster.leave(name, incarnation, finished));
    }

    /** Ends that generation, if it still runs, and forms the next from the members that are present. */
    public RosterView regroup(String job, long generation, String reason) {
        return view(job, writer.change(job, roster -> roster.regroup(generation, reason)));
    }

    /** Ends the run for all members. */
    public RosterView close(String job, long generation) {
        return view(job, writer.change(job, roster -> roster.close(generation)));
    }

    RosterView declare(String job, RosterRequest request) {
        RosterSpec spec = request.toSpec(RosterSpec.undeclared(settings), settings.members());
        return view(job, writer.createOrChange(job, roster -> roster.declare(spec)));
    }

    MemberView join(String job, String name, MemberRequest request, String caller) {
        Names.check("member", name);
        Map<RosterMode, EnvReading> readings = request.readAhead(
                () -> store.find(job).map(found -> found.data().spec()));
        Consumer<Roster> command = roster -> {
            RosterSpec spec = roster.data().spec();
            RosterRequest declaration = request.roster();
            RosterSpec believed = declaration == null ? spec : declaration.toSpec(spec, settings.members());
            if (!believed.declared()) {
                throw scope(job).undeclared();
            }
            boolean known = roster.data().members().containsKey(name);
            roster.join(request.toApplicant(name, believed, caller, readings), believed, settings.members());
            if (known) {
                timers.renew(
                        scope(job), roster.data().member(name), roster.data().spec());
            }
        };
        return (request.roster() == null ? writer.change(job, command) : writer.createOrChange(job, command))
                .view(name);
    }

    HeartbeatView heartbeat(String job, String name, @Nullable String incarnation) {
        Snapshot snapshot = store.get(job);
        RosterData data = snapshot.data();
        Member member = data.member(name);
        member.requireIncarnation(incarnation);
        timers.renew(scope(job), member, data.spec());
        return new HeartbeatView(
                member.state(),
                data.generation().number(),
                snapshot.attendance().summary(),
                data.spec().lease());
    }

    private RosterView view(String job, Snapshot snapshot) {
        RosterData data = snapshot.data();
        Attendance attendance = snapshot.attendance();
        List<String> concerns = new ArrayList<>(attendance.concerns(job, clock.instant()));
        waits.orderedStream().forEach(source -> concerns.addAll(source.describe(job, new LiveGeneration(data))));
        return new RosterView(
                data.state(),
                data.generation().number(),
                data.progress().since(),
                attendance.summary(),
                concerns,
                attendance.names(Member::present),
                attendance.missing(),
                attendance.absent(),
                attendance.names(member -> member.state() == MemberState.SILENT),
                attendance.names(member -> member.state() == MemberState.SPARE),
                data.progress().lastCall() ? timers.lastCallEnd(scope(job)).orElse(null) : null,
                data.spec());
    }
}
