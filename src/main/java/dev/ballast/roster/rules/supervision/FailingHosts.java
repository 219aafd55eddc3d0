package dev.ballast.roster.rules.supervision;

import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.Role;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The hosts that keep failing, whose workers give way to spares. */
public final class FailingHosts {
    private static final int FAILURES = 2;

    private final Map<String, Long> failures = new HashMap<>();
    private final Instant now;

    public FailingHosts(Collection<Member> members, Instant now) {
        this.now = now;
        for (Member member : members) {
            if (!member.health().failures().isEmpty()) {
                failures.merge(member.endpoint().machine(), own(member), Long::sum);
            }
        }
        failures.values().removeIf(count -> count < FAILURES);
    }

    public List<String> names() {
        return failures.keySet().stream().sorted().toList();
    }

    /** 0 on a sound host, 1 on a failing one, and 2 for a worker that keeps failing itself. A server holds state, so it stays. */
    public int doubt(Member member) {
        if (member.role() != Role.WORKER
                || !failures.containsKey(member.endpoint().machine())) {
            return 0;
        }
        return own(member) < FAILURES ? 1 : 2;
    }

    private long own(Member member) {
        return Health.recent(member.health().failures(), now).count();
    }
}
