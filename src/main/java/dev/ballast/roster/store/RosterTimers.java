package dev.ballast.roster.store;

import dev.ballast.platform.Scope;
import dev.ballast.platform.timers.Heartbeats;
import dev.ballast.platform.timers.Timer;
import dev.ballast.platform.timers.Timers;
import dev.ballast.roster.rules.RosterChange;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.progress.Hangs;
import dev.ballast.roster.rules.progress.Progress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.stereotype.Component;

/** Keeps the leases in step with a roster: one for each member that must call, a last call, a roll call and a drain. */
@Component
public class RosterTimers {
    static final String MEMBER = "roster-member";
    static final String LAST_CALL = "roster-last-call";
    static final String ROLL_CALL = "roster-roll-call";
    static final String DRAIN = "roster-drain";
    static final String HANG = "roster-hang";

    private final Timers timers;

    private final Heartbeats heartbeats;

    RosterTimers(Timers timers, Heartbeats heartbeats) {
        this.heartbeats = heartbeats;
        this.timers = timers;
    }

    void follow(Scope scope, RosterChange change) {
        RosterData before = change.before();
        RosterData after = change.after();
        boolean newTerm = !before.settings().lease().equals(after.settings().lease());
        Map<Duration, List<String>> byTerm = new HashMap<>();
        for (Member member : newTerm ? after.members().values() : change.members()) {
            Member old = before.members().get(member.name());
            Duration term = term(member, after.settings());
            if (old == null || old.ticket() != member.ticket() || !term.equals(term(old, before.settings()))) {
                byTerm.computeIfAbsent(term, key -> new ArrayList<>()).add(member.name());
            }
        }
        byTerm.forEach((term, names) -> {
            if (term.isZero()) {
                timers.cancel(scope, MEMBER, names);
            } else {
                timers.start(scope, MEMBER, names, term);
            }
        });
        followRollCall(scope, change);
        followDrain(scope, change);
        boolean calling = after.phase().lastCall();
        if (calling
                && !(before.phase().lastCall()
                        && before.settings().lastCall().equals(after.settings().lastCall()))) {
            timers.start(new Timer(scope, LAST_CALL), after.settings().lastCall());
        } else if (!calling && before.phase().lastCall()) {
            timers.cancel(new Timer(scope, LAST_CALL));
        }
    }

    private void followDrain(Scope scope, RosterChange change) {
        boolean wasOpen = change.before().phase().drain() != null;
        boolean isOpen = change.after().phase().drain() != null;
        if (isOpen && !wasOpen) {
            timers.start(new Timer(scope, DRAIN), change.after().settings().drainTimeout());
        } else if (wasOpen && !isOpen) {
            timers.cancel(new Timer(scope, DRAIN));
        }
    }

    /** The progress of a generation that has just formed, whose programs may hang before they report anything. */
    Progress beginProgress(Scope scope, RosterData data) {
        long uptime = timers.uptime();
        Progress progress = Progress.beginning(uptime);
        new Hangs(progress, data)
                .nextDeadline(uptime)
                .ifPresent(deadline -> timers.start(new Timer(scope, HANG), Duration.ofMillis(deadline - uptime)));
        return progress;
    }

    /** Each answer starts it again, so that thousands who answer at once are not cut off. */
    private void followRollCall(Scope scope, RosterChange change) {
        boolean wasOpen = change.before().run().suspect() != null;
        boolean answered = change.members().stream()
                .anyMatch(member -> !member.unconfirmed()
                        && Optional.ofNullable(change.before().members().get(member.name()))
                                .filter(Member::unconfirmed)
                                .isPresent());
        if (change.after().run().suspect() == null) {
            if (wasOpen) {
                timers.cancel(new Timer(scope, ROLL_CALL));
            }
        } else if (!wasOpen || answered) {
            timers.start(new Timer(scope, ROLL_CALL), change.after().settings().confirmTimeout());
        }
    }

    public void renew(Scope scope, Member member, RosterSettings settings) {
        Duration term = term(member, settings);
        if (!term.isZero()) {
            heartbeats.renew(new Timer(scope, MEMBER, member.name()), term);
        }
    }

    public Map<String, Instant> leaseEnds(Scope scope) {
        return timers.dueTimes(scope, MEMBER);
    }

    public Optional<Instant> lastCallEnd(Scope scope) {
        return timers.dueAt(new Timer(scope, LAST_CALL));
    }

    /** Zero when the member need not call. */
    private static Duration term(Member member, RosterSettings settings) {
        return member.present() ? member.protocol().lease(settings, member.state()) : Duration.ZERO;
    }
}
