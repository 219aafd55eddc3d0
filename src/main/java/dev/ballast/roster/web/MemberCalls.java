package dev.ballast.roster.web;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.Roster;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.members.Departure;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Notice;
import dev.ballast.roster.rules.progress.ProgressReport;
import dev.ballast.roster.rules.supervision.FailureReport;
import dev.ballast.roster.store.ProgressWriter;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.RosterTimers;
import dev.ballast.roster.store.RosterWriter;
import dev.ballast.roster.store.Snapshot;
import java.time.Clock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** What a member says once it has joined: that it lives, how far it has come, and how it ended. */
@Service
class MemberCalls {
    private final RosterStore store;
    private final RosterWriter writer;
    private final RosterTimers timers;
    private final ProgressWriter progress;
    private final Clock clock;

    MemberCalls(RosterStore store, RosterWriter writer, RosterTimers timers, ProgressWriter progress, Clock clock) {
        this.store = store;
        this.writer = writer;
        this.timers = timers;
        this.progress = progress;
        this.clock = clock;
    }

    void beat(String job, String name, HeartbeatRequest request) {
        RosterData data = store.get(job).data();
        Member member = data.member(name);
        member.requireIncarnation(request.incarnation());
        ProgressReport report = request.progress(data.generation(), clock.instant());
        timers.renew(RosterStore.scope(job), member, data.settings());
        if (report != null && member.state() == MemberState.ASSIGNED) {
            progress.offer(job, name, report, data.members().size());
        }
        if (request.notice() == Notice.CONFIRM && member.unconfirmed()) {
            writer.change(job, roster -> roster.confirm(name));
        }
    }

    HeartbeatView standing(String job, String name, @Nullable String incarnation) {
        return standing(store.get(job), name, incarnation);
    }

    /** Runs a member's command after its latest progress is stored, and answers as a heartbeat does. */
    HeartbeatView tell(String job, String name, @Nullable String incarnation, Consumer<Roster> command) {
        progress.flush(job);
        return standing(writer.change(job, command), name, incarnation);
    }

    /** {@code stopped} says that the exit status comes from being told to stop, and is no failure. */
    void leave(
            String job,
            String name,
            @Nullable String incarnation,
            boolean finished,
            @Nullable Integer exitStatus,
            boolean stopped) {
        Names.check("member", name);
        Integer failure = exitStatus != null && exitStatus != 0 && !stopped ? exitStatus : null;
        if (finished && failure != null) {
            throw Refusal.invalid("finished is true, but exitStatus is %d; leave one out", failure);
        }
        Departure how = finished || (exitStatus != null && !stopped)
                ? Departure.FINISHED
                : stopped ? Departure.PREEMPTED : Departure.LEFT;
        progress.flush(job);
        writer.change(job, roster -> {
            if (failure == null) {
                roster.leave(name, incarnation, how, exitStatus);
            } else if (roster.data().members().containsKey(name)) {
                roster.fail(name, incarnation, FailureReport.leaving(failure));
            }
        });
    }

    private static HeartbeatView standing(Snapshot snapshot, String name, @Nullable String incarnation) {
        RosterData data = snapshot.data();
        Member member = data.member(name);
        member.requireIncarnation(incarnation);
        return new HeartbeatView(
                member.state(),
                data.generation().number(),
                snapshot.attendance().summary(),
                data.settings().lease(),
                snapshot.attendance().noticeFor(member),
                data.settings().hangTimeout(),
                data.phase().steering().closed(),
                data.phase().drain() == null ? null : data.phase().drain().stopStep());
    }
}
