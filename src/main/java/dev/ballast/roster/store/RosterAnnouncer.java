package dev.ballast.roster.store;

import dev.ballast.job.Events;
import dev.ballast.job.JobMeters;
import dev.ballast.platform.Scope;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.waiting.Wakeups;
import dev.ballast.roster.rules.Roster;
import dev.ballast.roster.rules.RosterChange;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import java.util.List;
import org.springframework.stereotype.Component;

/** Tells the job's history, its counters and its waiters of a change. */
@Component
class RosterAnnouncer {
    /** Past this many, one wake-up for all is cheaper than one each. */
    private static final int WOKEN_BY_NAME = 64;

    private final Events events;
    private final JobMeters meters;
    private final Wakeups wakeups;
    private final GenerationRows generations;
    private final IncidentRows incidents;

    RosterAnnouncer(
            Events events, JobMeters meters, Wakeups wakeups, GenerationRows generations, IncidentRows incidents) {
        this.incidents = incidents;
        this.generations = generations;
        this.events = events;
        this.meters = meters;
        this.wakeups = wakeups;
    }

    void announce(Scope scope, RosterChange change, Roster roster, boolean newNotices) {
        roster.history().forEach(ended -> generations.add(scope.job(), ended.getKey(), ended.getValue()));
        roster.closedIncidents().forEach(incident -> incidents.add(scope.job(), incident));
        roster.decisions().forEach(decision -> events.record(scope, decision.type(), decision.message()));
        if (change.formed()) {
            meters.count("ballast.roster.generations", "Generations formed", scope.job(), 1);
        }
        List<Member> gone =
                change.members().stream().filter(member -> !member.present()).toList();
        long silent = gone.stream()
                .filter(member -> member.state() == MemberState.SILENT)
                .count();
        if (silent > 0) {
            meters.count("ballast.roster.silences", "Members whose lease ran out", scope.job(), (double) silent);
        }
        // An arrival is no news to those who wait: it would cost each of them a read.
        if (newNotices
                || change.formed()
                || change.before().state() != change.after().state()
                || gone.size() > WOKEN_BY_NAME) {
            wakeups.wake(scope);
        } else {
            gone.forEach(member -> wakeups.wake(new Topic(scope, member.name())));
        }
    }
}
