package dev.ballast.roster.rules.members;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.supervision.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** Tells a member that comes late to a run that has ended from the first member of the next run. */
public final class LateMembers {
    /** With no run id, a newcomer is taken to be late for this long. */
    private static final Duration GUESSED_FOR = Duration.ofMinutes(10);

    private LateMembers() {}

    public static void turnAway(Applicant applicant, RosterData data, Instant now) {
        Launcher launcher = applicant.registration().launcher();
        if (isLate(applicant.name(), launcher, data, now)) {
            throw Refusal.conflict(
                            "member %s is late, as its run has ended (%s); to start another run, give it a new run id",
                            applicant.name(),
                            requireNonNullElse(data.run().retries().verdict(), "it succeeded"))
                    .with("outcome", requireNonNull(data.run().outcome()).name());
        }
    }

    /** A run that was cancelled, or whose members failed by themselves, may be taken up again by its scheduler. */
    public static boolean isLate(String name, Launcher launcher, RosterData data, Instant now) {
        boolean succeeded = data.run().outcome() == Outcome.SUCCEEDED;
        if (data.state() != RosterState.FINISHED
                || !(succeeded || data.run().retries().verdict() != null)) {
            return false;
        }
        List<String> workers = data.generation().names(Role.WORKER);
        Stream<Launcher> earlier = workers.stream()
                .map(data.members()::get)
                .filter(member -> member != null && !member.present())
                .map(Member::launcher);
        if (launcher.runId() != null) {
            return earlier.anyMatch(other -> launcher.runId().equals(other.runId()));
        }
        return succeeded
                && launcher.command() != null
                && !workers.contains(name)
                && workers.size() < data.settings().most(Role.WORKER)
                && now.isBefore(data.phase().since().plus(GUESSED_FOR))
                && earlier.anyMatch(
                        other -> other.runId() == null && launcher.command().equals(other.command()));
    }
}
