package dev.ballast.roster.rules.progress;

import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.members.Role;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Finds who has hung, from the progress of a generation. Times are those of {@link Progress}. */
public final class Hangs {
    private final Progress progress;
    private final Map<String, Pace> paces;
    private final long hangTimeout;
    private final long startTimeout;
    private final boolean inferred;
    private final boolean independent;

    /** The workers whose programs have yet to report, in a run that is known to report. */
    private final List<String> silent;

    /** Whether the steps of some worker are unknown. */
    private final boolean incomplete;

    public Hangs(Progress progress, RosterData roster) {
        this.progress = progress;
        paces = Progress.comparable(progress.paces());
        // In a drain the programs stand still to save, and that has a deadline of its own.
        hangTimeout =
                roster.phase().drain() == null ? roster.settings().hangTimeout().toMillis() : 0;
        startTimeout = roster.settings().startTimeout().toMillis();
        StepSource source = progress.training() == null
                ? roster.run().source()
                : progress.training().source();
        inferred = source != null && source.inferred();
        independent = roster.settings().mode() == RosterMode.PS;
        List<String> unknown = roster.generation().names(Role.WORKER).stream()
                .filter(name -> !paces.containsKey(name) && roster.isAssigned(name))
                .sorted()
                .toList();
        incomplete = !unknown.isEmpty();
        silent = source == null
                ? List.of()
                : unknown.stream()
                        .filter(name -> !progress.paces().containsKey(name))
                        .toList();
    }

    /** Whether the steps are only inferred, so that a long evaluation looks like a hang. */
    public boolean inferred() {
        return inferred;
    }

    public Hang at(long uptime) {
        if (hangTimeout == 0 || uptime < excusedUntil()) {
            return Hang.NONE;
        }
        Predicate<String> overdue = name -> deadline(name) <= uptime;
        if (paces.values().stream()
                .anyMatch(pace -> !pace.starting() && uptime - pace.advancedAt() < hangTimeout / 2)) {
            // Others go on, so nobody is merely waiting for the rest.
            Stream<String> atWork = names(pace -> !pace.waiting()).stream();
            Stream<String> expected = silent.stream().filter(this::shouldHaveReported);
            return new Hang(
                    Stream.concat(atWork, expected).filter(overdue).sorted().toList(), true);
        }
        Hang behind = furthestBehind();
        boolean stoodStill = behind.members().stream().allMatch(overdue)
                && (!silent.containsAll(behind.members())
                        || paces.keySet().stream().allMatch(overdue));
        return stoodStill ? behind : Hang.NONE;
    }

    /** When all stand still, most are waiting for the few that are furthest behind. */
    public Hang furthestBehind() {
        boolean allWait = paces.values().stream().allMatch(Pace::waiting);
        // Once the others are past their first step, a silent member has worked with them, and just does not report.
        boolean atStart = paces.values().stream().allMatch(Pace::starting);
        if (!silent.isEmpty() && (atStart || allWait)) {
            return new Hang(silent, atStart && (allWait || paces.size() > 1));
        }
        Predicate<Pace> atWork = pace -> allWait || !pace.waiting();
        long step = paces.values().stream()
                .filter(atWork)
                .mapToLong(Pace::step)
                .min()
                .orElse(0);
        return new Hang(names(atWork.and(pace -> pace.step() == step)), !incomplete);
    }

    /** The next time at which {@link #at} may change without a report. */
    public OptionalLong nextDeadline(long uptime) {
        if (hangTimeout == 0) {
            return OptionalLong.empty();
        }
        long excusedUntil = excusedUntil();
        return LongStream.concat(
                        Stream.concat(paces.keySet().stream(), silent.stream()).mapToLong(this::deadline),
                        paces.values().stream().mapToLong(pace -> pace.advancedAt() + hangTimeout / 2))
                .map(time -> Math.max(time, excusedUntil))
                .filter(time -> time > uptime)
                .min();
    }

    /** Many programs report from one rank alone. Workers that step in lockstep would not go on without the silent one. */
    private boolean shouldHaveReported(String name) {
        return progress.restartedAt().containsKey(name) || (independent && paces.size() > Math.max(1, silent.size()));
    }

    private long deadline(String name) {
        Pace pace = paces.get(name);
        if (pace != null) {
            return Math.max(pace.advancedAt(), progress.resumedAt()) + hangTimeout;
        }
        return progress.restartedAt().getOrDefault(name, progress.beganAt()) + Math.max(startTimeout, hangTimeout);
    }

    private long excusedUntil() {
        return paces.values().stream()
                .filter(Pace::excused)
                .mapToLong(pace -> pace.advancedAt() + Math.max(pace.allowance(), pace.starting() ? startTimeout : 0))
                .max()
                .orElse(0);
    }

    private List<String> names(Predicate<Pace> which) {
        return paces.entrySet().stream()
                .filter(pace -> which.test(pace.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }
}
