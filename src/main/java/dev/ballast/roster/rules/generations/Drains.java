package dev.ballast.roster.rules.generations;

import dev.ballast.roster.rules.Decision;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.members.Health;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Members;
import dev.ballast.roster.rules.members.Notice;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Takes a generation through a {@link Drain}. Each launcher holds its program before the next step and offers that step.
 * The furthest offer is then one that no program has passed, so all can run on to it, however late they hear of it.
 */
public final class Drains {
    private final Members members;
    private final List<Decision> decisions;
    private @Nullable Drain drain;

    public Drains(@Nullable Drain stored, Members members, List<Decision> decisions) {
        this.members = members;
        this.decisions = decisions;
        drain = stored;
    }

    public static boolean awaits(Member member) {
        return member.present() && member.health().draining() != null;
    }

    public @Nullable Drain current() {
        return drain;
    }

    /** False if the generation cannot drain, and so has to be ended at once. Parameter servers lose no step by that. */
    public boolean begin(Drain wanted, RosterData data) {
        if (drain != null) {
            drain = wanted.closes() ? drain.closing() : drain;
            return true;
        }
        Predicate<Member> assigned = member -> member.state() == MemberState.ASSIGNED;
        if (data.state() != RosterState.RUNNING
                || data.settings().mode() != RosterMode.COLLECTIVE
                || data.settings().drainTimeout().isZero()
                || data.run().suspect() != null
                || !data.run().alarms().hung().isEmpty()
                || members.any(assigned.and(member -> !member.launcher().drains()))) {
            return false;
        }
        drain = wanted;
        members.move(assigned, member -> member.with(member.health().inDrain(Health.Draining.TO_ANSWER)));
        decisions.add(new Decision(
                "GENERATION_DRAINING", "Generation " + data.generation().number() + " drains, as " + wanted.reason()));
        return true;
    }

    /** {@code step} is null if the member's program never asks whether to stop. */
    public void offer(Member member, @Nullable Long step) {
        if (drain == null || member.health().draining() != Health.Draining.TO_ANSWER) {
            return;
        }
        members.put(member.with(member.health().inDrain(Health.Draining.TO_STOP)));
        if (drain.notice() == Notice.DRAIN) {
            drain = step == null ? drain.at(0, Notice.STOP) : drain.at(Math.max(drain.step(), step), Notice.DRAIN);
        }
    }

    public void stopped(Member member) {
        offer(member, null);
        members.put(member.with(member.health().inDrain(null)));
    }

    /** Waits for nobody any longer. */
    public void cutShort() {
        members.move(
                member -> member.health().draining() != null,
                member -> member.with(member.health().inDrain(null)));
    }

    /** Announces the step once all have answered. Returns the drain if it is over, and then forgets it. */
    public @Nullable Drain settle(boolean generationRuns) {
        Drain latest = drain;
        if (latest == null) {
            return null;
        }
        if (!generationRuns || !members.any(Drains::awaits)) {
            cutShort();
            drain = null;
            return latest;
        }
        if (latest.notice() == Notice.DRAIN
                && !members.any(member -> member.health().draining() == Health.Draining.TO_ANSWER)) {
            drain = latest.at(latest.step(), Notice.SAVE);
            decisions.add(new Decision("DRAIN_AGREED", "All programs save and stop at step " + latest.step()));
        }
        return null;
    }
}
