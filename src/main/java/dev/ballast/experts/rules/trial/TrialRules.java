package dev.ballast.experts.rules.trial;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Table;
import dev.ballast.experts.rules.TimerName;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Starts and ends a job's trials, and tells each replica which arm to run. One trial runs at a time. */
public final class TrialRules {
    public static final TimerName TIME_LIMIT = TimerName.of("trial-time-limit");

    /** Every cycle asks for the latest trial, so that has a fixed key. Earlier ones are under their ids. */
    private static final long LATEST = 0;

    private static final int KEPT = 20;

    private TrialRules() {}

    public static Trial start(ExpertJob job, Trial.Settings settings) {
        Table<Trial> trials = job.table(Trial.class);
        running(job).ifPresent(other -> {
            throw Refusal.conflict("trial %d is still running; wait for its verdict, or cancel it", other.id());
        });
        long id = latest(job).map(Trial::id).orElse(0L) + 1;
        latest(job).ifPresent(earlier -> trials.put(earlier.id(), earlier));
        if (id > KEPT) {
            trials.remove(id - KEPT);
        }
        participants(job).forEach(earlier -> forget(job, earlier.number()));
        Trial trial = Trial.starting(id, ((long) job.name().hashCode() << Integer.SIZE) + id, settings, job.now());
        trials.put(LATEST, trial);
        job.effects().startTimer(TIME_LIMIT, settings.timeLimit());
        String who = settings.replicas().isEmpty() ? "all replicas" : Words.naming("replica", settings.replicas());
        job.effects()
                .event(
                        "TRIAL_STARTED",
                        "Trial %d compares Ballast with the engine's balancer on %s".formatted(id, who));
        return trial;
    }

    /**
     * Takes in a replica's new cycle. Call it once for each, before asking for its {@link #arm}.
     *
     * @return the reason to hand the job back to its engines, if the trial has just found Ballast slower
     */
    public static Optional<String> cycle(ExpertJob job, long replica, String name, TimedCycle cycle) {
        Trial trial = running(job).filter(each -> each.settings().admits(name)).orElse(null);
        if (trial == null) {
            return Optional.empty();
        }
        Participant.Step step = participant(job, replica, name)
                .map(known -> known.after(trial, cycle))
                .orElseGet(
                        () -> new Participant.Step(Participant.joining(trial, replica, name, cycle), Optional.empty()));
        job.table(Participant.class).put(replica, step.next());
        return step.comparison().flatMap(comparison -> judge(job, trial.with(comparison)));
    }

    /** The balancer that a replica is to run next. Empty when no trial has a say in that. */
    public static Optional<Arm> arm(ExpertJob job, long replica, String name) {
        return running(job).flatMap(trial -> participant(job, replica, name)).flatMap(Participant::arm);
    }

    /** A replica has restarted or changed its ranks, so its next steps are not to be compared with its last. */
    public static void interrupt(ExpertJob job, long replica) {
        Table<Participant> participants = job.table(Participant.class);
        running(job)
                .flatMap(trial -> participants.find(replica))
                .ifPresent(known -> participants.put(replica, known.restarted(known.obstacle())));
    }

    /** A replica has gone. Its comparisons still count. */
    public static void forget(ExpertJob job, long replica) {
        job.table(Participant.class).remove(replica);
    }

    /** Cancelling a trial that has ended changes nothing, so that a verdict is never lost. */
    public static Trial cancel(ExpertJob job, long id) {
        Trial trial = find(job, id);
        return trial.ending() == null ? end(job, trial, Verdict.CANCELLED, "it was cancelled") : trial;
    }

    /** An operator's order outranks a trial, and shows that its verdict has been seen. */
    public static void modeWasSet(ExpertJob job) {
        latest(job).ifPresent(trial -> {
            Trial.Ending ending = trial.ending();
            if (ending == null) {
                end(job, trial, Verdict.CANCELLED, "the job's mode was set");
            } else if (!ending.seen()) {
                Trial.Ending seen = new Trial.Ending(ending.verdict(), ending.reason(), ending.at(), true);
                job.table(Trial.class).put(LATEST, trial.with(seen));
            }
        });
    }

    public static void timeLimitPassed(ExpertJob job) {
        running(job).ifPresent(trial -> {
            List<String> facts = new ArrayList<>(List.of("there was no verdict within "
                    + Durations.format(trial.settings().timeLimit())));
            facts.addAll(obstacles(job));
            end(job, trial, Verdict.INCONCLUSIVE, String.join("; ", facts));
        });
    }

    public static Optional<Trial> latest(ExpertJob job) {
        return job.table(Trial.class).find(LATEST);
    }

    /** Newest first. */
    public static List<Trial> all(ExpertJob job) {
        return job.table(Trial.class).all().stream()
                .sorted(Comparator.comparing(Trial::id).reversed())
                .toList();
    }

    public static Trial find(ExpertJob job, long id) {
        return latest(job)
                .filter(trial -> trial.id() == id)
                .or(() -> job.table(Trial.class).find(id).filter(trial -> trial.id() == id))
                .orElseThrow(
                        () -> Refusal.notFound("job '%s' has no trial %d; it keeps its last %d", job.name(), id, KEPT));
    }

    /** Those of the latest trial. */
    public static List<Participant> participants(ExpertJob job) {
        return job.table(Participant.class).all();
    }

    /** Why a trial ended as it did, or how far it has come. */
    public static String reason(Trial trial) {
        Trial.Ending ending = trial.ending();
        String found = trial.estimate()
                .map(estimate ->
                        "%s from %s".formatted(estimate.describe(), Words.count(estimate.comparisons(), "comparison")))
                .orElse("no comparison was made");
        if (ending != null) {
            return ending.reason() + ": " + found;
        }
        return trial.estimate().isPresent()
                ? "so far, " + found
                : "the first comparison takes %d cycles of a replica"
                        .formatted(trial.settings().cyclesPerComparison());
    }

    public static List<String> concerns(ExpertJob job) {
        Trial trial = latest(job).orElse(null);
        if (trial == null) {
            return List.of();
        }
        Trial.Ending ending = trial.ending();
        if (ending == null) {
            return obstacles(job).stream()
                    .map(obstacle -> "trial %d is held up: %s".formatted(trial.id(), obstacle))
                    .toList();
        }
        return ending.verdict() == Verdict.SLOWER && !ending.seen()
                ? List.of("trial %d: %s; set the job's mode to clear this".formatted(trial.id(), reason(trial)))
                : List.of();
    }

    public static List<Delivery.Metric> metrics(ExpertJob job) {
        List<Delivery.Metric> metrics = new ArrayList<>();
        latest(job).ifPresent(trial -> {
            metrics.add(metric("running", "1 while a trial runs", trial.ending() == null ? 1 : 0));
            trial.estimate().ifPresent(estimate -> {
                Double low = estimate.low();
                Double high = estimate.high();
                if (low != null && high != null) {
                    metrics.add(metric(
                            "speedup", "The engine's time over Ballast's, in the latest trial", estimate.speedup()));
                    metrics.add(metric("speedup.low", "The lower end of its 99% interval", low));
                    metrics.add(metric("speedup.high", "The upper end of its 99% interval", high));
                }
            });
        });
        return metrics;
    }

    private static Delivery.Metric metric(String name, String description, double value) {
        return new Delivery.Metric("ballast.experts.trial." + name, description, value);
    }

    private static Optional<String> judge(ExpertJob job, Trial trial) {
        Verdict verdict = trial.estimate().orElseThrow().verdict();
        if (verdict == Verdict.SLOWER) {
            return Optional.of(reason(
                    end(job, trial, verdict, "Ballast was slower, so the engines' own balancers have taken over")));
        }
        if (verdict == Verdict.RUNNING) {
            job.table(Trial.class).put(LATEST, trial);
        } else {
            end(
                    job,
                    trial,
                    verdict,
                    verdict == Verdict.FASTER
                            ? "Ballast was faster"
                            : "the two balancers were within 1% of each other");
        }
        return Optional.empty();
    }

    private static Trial end(ExpertJob job, Trial trial, Verdict verdict, String why) {
        Trial ended = trial.with(new Trial.Ending(verdict, why, job.now(), false));
        job.table(Trial.class).put(LATEST, ended);
        job.effects().cancelTimer(TIME_LIMIT);
        job.effects().wakeAll();
        job.effects().event("TRIAL_" + verdict, "Trial %d ended, as %s".formatted(trial.id(), reason(ended)));
        job.effects().count("ballast.experts.trials", "Trials that have ended", 1, "verdict", verdict.name());
        return ended;
    }

    private static List<String> obstacles(ExpertJob job) {
        List<String> obstacles = new ArrayList<>();
        for (Participant.Obstacle obstacle : Participant.Obstacle.values()) {
            List<String> names = participants(job).stream()
                    .filter(participant -> participant.obstacle() == obstacle)
                    .map(Participant::name)
                    .toList();
            if (!names.isEmpty()) {
                obstacles.add("on %s, %s".formatted(Words.naming("replica", names), obstacle.words()));
            }
        }
        return obstacles;
    }

    private static Optional<Trial> running(ExpertJob job) {
        return latest(job).filter(trial -> trial.ending() == null);
    }

    /** A replica's number may have been another's before. */
    private static Optional<Participant> participant(ExpertJob job, long replica, String name) {
        return job.table(Participant.class)
                .find(replica)
                .filter(known -> known.name().equals(name));
    }
}
