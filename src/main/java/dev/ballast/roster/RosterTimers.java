package dev.ballast.roster;

import dev.ballast.platform.Scope;
import dev.ballast.platform.lease.Lease;
import dev.ballast.platform.lease.Leases;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.stereotype.Component;

/** Keeps the leases in step with a roster: one for each member that must call, and one for a last call. */
@Component
class RosterTimers {
    static final String MEMBER = "roster-member";
    static final String LAST_CALL = "roster-last-call";

    /** A waiting launcher calls twice a second, and its name and rank should soon be free for its successor. */
    private static final Duration LAUNCHER_LEASE = Duration.ofSeconds(15);

    private final Leases leases;

    RosterTimers(Leases leases) {
        this.leases = leases;
    }

    void follow(Scope scope, RosterChange change) {
        RosterData before = change.before();
        RosterData after = change.after();
        boolean newTerm = !before.spec().lease().equals(after.spec().lease());
        Map<Duration, List<String>> byTerm = new HashMap<>();
        for (Member member : newTerm ? after.members().values() : change.members()) {
            Member old = before.members().get(member.name());
            Duration term = term(member, after.spec());
            if (old == null || old.ticket() != member.ticket() || !term.equals(term(old, before.spec()))) {
                byTerm.computeIfAbsent(term, key -> new ArrayList<>()).add(member.name());
            }
        }
        byTerm.forEach((term, names) -> {
            if (term.isZero()) {
                leases.revoke(scope, MEMBER, names);
            } else {
                leases.grant(scope, MEMBER, names, term);
            }
        });
        boolean calling = after.progress().lastCall();
        if (calling
                && !(before.progress().lastCall()
                        && before.spec().lastCall().equals(after.spec().lastCall()))) {
            leases.grant(new Lease(scope, LAST_CALL), after.spec().lastCall());
        } else if (!calling && before.progress().lastCall()) {
            leases.revoke(new Lease(scope, LAST_CALL));
        }
    }

    void renew(Scope scope, Member member, RosterSpec spec) {
        Duration term = term(member, spec);
        if (!term.isZero()) {
            leases.heartbeat(new Lease(scope, MEMBER, member.name()), term);
        }
    }

    Map<String, Instant> leaseEnds(Scope scope) {
        return leases.expiries(scope, MEMBER);
    }

    Optional<Instant> lastCallEnd(Scope scope) {
        return leases.expiry(new Lease(scope, LAST_CALL));
    }

    /** Zero when the member need not call. */
    private static Duration term(Member member, RosterSpec spec) {
        if (!member.present()) {
            return Duration.ZERO;
        }
        if (member.launch() == null) {
            return spec.lease();
        }
        return member.state() == MemberState.ASSIGNED ? Duration.ZERO : LAUNCHER_LEASE;
    }
}
