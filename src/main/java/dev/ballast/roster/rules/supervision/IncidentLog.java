package dev.ballast.roster.rules.supervision;

import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Pace;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.progress.StepSource;
import dev.ballast.roster.rules.progress.Training;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Opens and closes a run's incidents, and charges each lost second to one of them. A job is as far as its slowest worker,
 * so it stands still from a member's last step until that member is past it again. Where incidents overlap, the oldest pays.
 */
final class IncidentLog {
    /** They are stored with the roster's head, which every heartbeat reads. Any more are listed, but charged nothing. */
    private static final int MOST_OPEN = 16;

    private final List<Incident> within;
    private final List<Incident> closed = new ArrayList<>();
    private final Map<Cause, Double> stalledSeconds;
    private long count;
    private @Nullable Incident restart;
    private double earlySeconds;
    private Instant chargedUntil;
    private double slowedSeconds;

    IncidentLog(OpenIncidents stored) {
        count = stored.count();
        within = new ArrayList<>(stored.within());
        restart = stored.restart();
        stalledSeconds = new TreeMap<>(stored.stalledSeconds());
        earlySeconds = stored.earlySeconds();
        chargedUntil = stored.chargedUntil();
        slowedSeconds = stored.slowedSeconds();
    }

    OpenIncidents stored() {
        return new OpenIncidents(
                count,
                List.copyOf(within),
                restart,
                Map.copyOf(stalledSeconds),
                earlySeconds,
                chargedUntil,
                slowedSeconds);
    }

    List<Incident> closed() {
        return closed;
    }

    /** Brings the losses of the open incidents up to that time. */
    void charge(@Nullable Training training, Instant until) {
        within.stream().filter(Incident::stalls).findFirst().ifPresent(oldest -> {
            Instant from = oldest.startedAt().isAfter(chargedUntil) ? oldest.startedAt() : chargedUntil;
            double seconds = Goodput.seconds(from, until);
            if (seconds > 0) {
                replace(oldest, oldest.costing(seconds));
                stalledSeconds.merge(oldest.cause(), seconds, Double::sum);
                earlySeconds +=
                        training == null ? seconds : Math.min(seconds, Goodput.seconds(from, training.firstAt()));
                chargedUntil = until;
            }
        });
        long stragglers = within.stream().filter(incident -> !incident.stalls()).count();
        if (training != null && stragglers > 0) {
            double each = (training.slowedSeconds() - slowedSeconds) / stragglers;
            within.replaceAll(incident -> incident.stalls() ? incident : incident.costing(each));
            slowedSeconds = training.slowedSeconds();
        }
    }

    /** Closes the incidents that are over, and opens those that the alarms call for. */
    void follow(Alarms alarms, Progress progress, RosterData roster, Instant now) {
        for (int place = within.size() - 1; place >= 0; place--) {
            Incident incident = within.get(place);
            Instant end = incident.stalls()
                    ? recovery(incident, alarms, progress, roster, now)
                    : alarms.stragglers().contains(incident.member()) ? null : now;
            if (end != null) {
                charge(progress.training(), incident.stalls() ? end : chargedUntil);
                closed.add(within.remove(place).ended(end));
            }
        }
        Generation generation = roster.generation();
        List<String> hung = alarms.hung();
        if (!hung.isEmpty() && openHang().isEmpty() && within.size() < MOST_OPEN) {
            String culprit = alarms.hang().culprit();
            String reason = culprit == null ? Failure.describeStall(hung) : "the program of " + culprit + " hung";
            open(stall(generation, Cause.HANG, culprit, reason, progress.paces().get(hung.get(0)), progress)
                    .among(culprit == null ? hung : List.of()));
        }
        for (String name : alarms.stragglers()) {
            Pace pace = progress.paces().get(name);
            if (pace != null
                    && pace.window() != null
                    && within.size() < MOST_OPEN
                    && within.stream().noneMatch(incident -> !incident.stalls() && name.equals(incident.member()))) {
                open(Incident.of(
                        generation,
                        Cause.STRAGGLER,
                        name,
                        name + " held up the others",
                        pace.step(),
                        pace.window().slowSince()));
            }
        }
    }

    /** For a program that starts again while its generation goes on. */
    void restartsAlone(Failure failure, Generation generation, Progress progress) {
        Incident hang = openHang()
                .filter(open -> open.names().contains(failure.member()))
                .orElse(null);
        if (hang != null && failure.cause() == Cause.HANG) {
            replace(hang, hang.dueTo(failure, failure.describe()));
            return;
        }
        Pace pace = progress.paces().get(failure.member());
        if (pace == null || within.size() >= MOST_OPEN) {
            record(failure, generation, failure.describe());
        } else {
            open(stall(generation, failure.cause(), failure.member(), "", pace, progress)
                    .dueTo(failure, failure.describe()));
        }
    }

    /** For a failure whose cost is not known. */
    void record(Failure failure, Generation generation, String reason) {
        closed.add(Incident.of(generation, failure.cause(), null, reason, null, failure.at())
                .dueTo(failure, reason)
                .numbered(++count)
                .ended(failure.at()));
    }

    void showStacks(String member, String stacks) {
        openHang()
                .filter(hang ->
                        hang.names().contains(member) && hang.lastLines().isEmpty())
                .ifPresent(hang -> replace(hang, hang.showing(stacks)));
    }

    /** Closes the generation's incidents, and opens the one that ended it. Call {@link #charge} first. */
    void endGeneration(Generation generation, Ending ending, @Nullable Failure failure, TimeSpent spent) {
        endRestart(spent.restartSeconds(), spent.resumedAt());
        if (ending.cause() != null) {
            // A hang that was named, and then ended the generation, is one incident.
            Incident named =
                    openHang().filter(hang -> ending.cause() == Cause.HANG).orElse(null);
            within.remove(named);
            Incident incident = named != null
                    ? named
                    : Incident.of(
                                    generation,
                                    ending.cause(),
                                    ending.member(),
                                    ending.reason(),
                                    ending.lastStep(),
                                    spent.stoppedAt())
                            .numbered(++count);
            restart = (failure == null ? incident : incident.dueTo(failure, ending.reason()))
                    .costing(spent.tailSeconds());
        }
        within.forEach(incident -> closed.add(incident.ended(ending.at())));
        within.clear();
        stalledSeconds.clear();
        earlySeconds = 0;
        slowedSeconds = 0;
    }

    void endRestart(double moreSeconds, Instant at) {
        if (restart != null) {
            closed.add(restart.costing(moreSeconds).ended(at));
            restart = null;
        }
    }

    private Optional<Incident> openHang() {
        return within.stream()
                .filter(incident -> incident.cause() == Cause.HANG && !incident.restarted())
                .findFirst();
    }

    private static Incident stall(
            Generation generation,
            Cause cause,
            @Nullable String member,
            String reason,
            @Nullable Pace pace,
            Progress progress) {
        if (pace != null) {
            return Incident.of(generation, cause, member, reason, pace.step(), Instant.ofEpochMilli(pace.steppedAt()));
        }
        Training training = progress.training();
        return Incident.of(
                generation, cause, member, reason, null, training == null ? generation.formedAt() : training.lastAt());
    }

    /** When training went on, worked back from the steps that have been taken since. Null if it has not. */
    private static @Nullable Instant recovery(
            Incident stall, Alarms alarms, Progress progress, RosterData roster, Instant now) {
        List<String> names = stall.names();
        if (names.stream().anyMatch(alarms.hung()::contains)) {
            return null;
        }
        Pace pace = progress.paces().get(names.get(0));
        Training training = progress.training();
        if (pace == null || training == null || !roster.runsSince(names.get(0), pace.startedAt())) {
            return stall.restarted() && roster.isAssigned(names.get(0)) ? null : now;
        }
        long gained = stall.step() == null ? 0 : pace.step() - stall.step();
        if (stall.restarted() && gained < 0 && pace.source() != StepSource.COUNTED) {
            return null;
        }
        return gained <= 0 && !stall.restarted()
                ? now
                : Instant.ofEpochMilli(
                        pace.steppedAt() - Math.round(Math.max(0, gained) * training.stepSeconds() * 1e3));
    }

    private void open(Incident incident) {
        within.add(incident.numbered(++count));
    }

    private void replace(Incident old, Incident latest) {
        within.set(within.indexOf(old), latest);
    }
}
