package dev.ballast.roster.web;

import dev.ballast.job.FeatureStatus;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.transactions.Transactions;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.paddle.EnvReading;
import dev.ballast.roster.rules.Roster;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.members.Attendance;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.progress.Pace;
import dev.ballast.roster.rules.progress.Training;
import dev.ballast.roster.rules.supervision.FailingHosts;
import dev.ballast.roster.rules.supervision.Run;
import dev.ballast.roster.store.ProgressRows;
import dev.ballast.roster.store.RosterProperties;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.RosterTimers;
import dev.ballast.roster.store.RosterWriter;
import dev.ballast.roster.store.Snapshot;
import dev.ballast.roster.store.Waits;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.stereotype.Service;

/** Admits members, tells them their roles, and carries out an operator's orders. */
@Service
public class Rosters {
    private static final Comparator<Member> BY_RANK = Comparator.comparing(
                    (Member member) -> member.state() != MemberState.ASSIGNED)
            .thenComparing(Member::role)
            .thenComparing(Member::position, Comparator.nullsLast(Comparator.naturalOrder()))
            .thenComparing(Member::name);

    private final RosterStore store;
    private final RosterWriter writer;
    private final RosterTimers timers;
    private final ProgressRows progress;
    private final Transactions transactions;
    private final ObjectProvider<Waits> waits;
    private final RosterProperties properties;
    private final Clock clock;

    Rosters(
            RosterStore store,
            RosterWriter writer,
            RosterTimers timers,
            ProgressRows progress,
            Transactions transactions,
            ObjectProvider<Waits> waits,
            RosterProperties properties,
            Clock clock) {
        this.store = store;
        this.writer = writer;
        this.timers = timers;
        this.progress = progress;
        this.transactions = transactions;
        this.waits = waits;
        this.properties = properties;
        this.clock = clock;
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
        return Page.of(rows, paging, Member::name, summarizer(job, snapshot));
    }

    /** Those with a place come first, by rank. {@code search} is part of a name or an endpoint. */
    public Page<MemberSummary> membersByRank(String job, String search, Paging paging) {
        Snapshot snapshot = store.get(job);
        String part = search.toLowerCase(Locale.ROOT);
        List<Member> rows = snapshot.data().members().values().stream()
                .filter(member -> (member.name() + " " + member.endpoint())
                        .toLowerCase(Locale.ROOT)
                        .contains(part))
                .sorted(BY_RANK)
                .skip(paging.skipped())
                .limit(paging.size() + 1L)
                .toList();
        return Page.of(rows, paging, last -> paging.skipped() + paging.size(), summarizer(job, snapshot));
    }

    private Function<Member, MemberSummary> summarizer(String job, Snapshot snapshot) {
        Map<String, Instant> leaseEnds = timers.leaseEnds(RosterStore.scope(job));
        Map<String, Pace> paces =
                progress.progress(job, snapshot.generation().number()).paces();
        MemberViews views = new MemberViews(job, snapshot);
        return member -> views.summary(member, leaseEnds.get(member.name()), paces.get(member.name()));
    }

    public MemberView member(String job, String name) {
        return new MemberViews(job, store.get(job)).view(name);
    }

    /** Ends that generation, if it still runs, and forms the next from the members that are present. */
    public RosterView regroup(String job, long generation, String reason) {
        return view(job, writer.change(job, roster -> roster.regroup(generation, reason)));
    }

    /** Ends the run for all members. */
    public RosterView close(String job, long generation, boolean stayClosed) {
        return view(job, writer.change(job, roster -> roster.close(generation, stayClosed)));
    }

    RosterView reopen(String job) {
        return view(job, writer.change(job, Roster::reopen));
    }

    RosterView cordon(String job, String host, boolean cordon) {
        String machine = Endpoint.parseHost(host);
        Map<String, Member> members = store.get(job).data().members();
        Member named = members.get(host);
        if (cordon
                && named != null
                && members.values().stream()
                        .noneMatch(member -> member.endpoint().machine().equals(machine))) {
            throw Refusal.invalid(
                    "%s is a member and no host; its host is %s",
                    host, named.endpoint().bareHost());
        }
        return view(job, writer.change(job, roster -> roster.cordon(machine, cordon)));
    }

    MemberView join(String job, String name, MemberRequest request, String caller) {
        Names.check("member", name);
        Map<RosterMode, EnvReading> readings = request.readAhead(
                () -> store.find(job).map(found -> found.data().settings()));
        Consumer<Roster> command = roster -> {
            RosterSettings settings = roster.data().settings();
            RosterRequest declaration = request.roster();
            RosterSettings believed =
                    declaration == null ? settings : declaration.toSettings(settings, properties.members());
            if (!believed.declared()) {
                throw RosterStore.scope(job).undeclared();
            }

            roster.join(request.toApplicant(name, believed, caller, readings), believed, properties.members());
        };
        Snapshot snapshot =
                request.roster() == null ? writer.change(job, command) : writer.createOrChange(job, command);
        timers.renew(
                RosterStore.scope(job),
                snapshot.data().member(name),
                snapshot.data().settings());
        return new MemberViews(job, snapshot).view(name);
    }

    RosterView view(String job, Snapshot snapshot) {
        RosterData data = snapshot.data();
        Attendance attendance = snapshot.attendance();

        Run run = data.run();
        Instant now = clock.instant();
        Training training = run.startedAt() == null
                ? null
                : progress.training(job, data.generation().number());
        List<String> concerns = new ArrayList<>(attendance.concerns(job, training, now, FeatureStatus.HEALTHY_WAIT));
        waits.orderedStream().forEach(source -> concerns.addAll(source.describe(job, snapshot.generation())));
        boolean handedOff = data.handedOff();
        return new RosterView(
                handedOff ? RosterState.HANDED_OFF : data.state(),
                data.generation().number(),
                data.phase().since(),
                attendance.summary(),
                concerns,
                attendance.names(Member::present),
                attendance.missing(),
                attendance.absent(),
                attendance.names(member -> member.state() == MemberState.SILENT),
                attendance.names(member -> member.state() == MemberState.SPARE),
                data.phase().lastCall()
                        ? timers.lastCallEnd(RosterStore.scope(job)).orElse(null)
                        : null,
                run.startedAt(),
                run.outcome() == null ? null : data.phase().since(),
                run.outcome(),
                run.latestFailure(),
                attendance.exitStatuses(),
                training == null ? null : training.lastStep(),
                run.alarms().hung(),
                run.alarms().stragglers(),
                handedOff ? null : run.goodput(data.generation().formedAt(), training, now),
                new FailingHosts(data.members().values(), now).names(),
                data.phase().steering().cordoned(),
                data.phase().steering().closed(),
                data.settings());
    }
}
