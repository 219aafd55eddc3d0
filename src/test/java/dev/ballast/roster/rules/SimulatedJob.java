package dev.ballast.roster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.roster.rules.members.Applicant;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Launcher;
import dev.ballast.roster.rules.members.Registration;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Alarms;
import dev.ballast.roster.rules.progress.Hangs;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.progress.ProgressReport;
import dev.ballast.roster.rules.progress.StepSource;
import dev.ballast.roster.rules.supervision.Incident;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * A training job and its launchers, on the real rules. Its ranks step in lockstep, once a second, and save every 50 steps.
 * Each member sends a heartbeat every five seconds, at a moment of its own.
 */
final class SimulatedJob {
    private static final int BEAT_SECONDS = 5;
    private static final int CHECKPOINT_STEPS = 50;

    final Random random;
    final boolean marksWaits;
    final Map<Long, Incident> incidents = new TreeMap<>();
    RosterData data;
    Instant now = Instant.EPOCH;
    long step;
    long bestStep;

    private final Map<String, Rank> ranks = new HashMap<>();
    private Progress progress = Progress.NONE;
    private long checkpoint;
    private int joined;

    private static final class Rank {
        long step;
        Instant steppedAt;
        double busy;
        boolean waiting;
    }

    SimulatedJob(Random random) {
        this.random = random;
        marksWaits = random.nextInt(3) > 0;
        int workers = 2 + random.nextInt(5);
        RosterSettings settings = new RosterSettings(
                RosterMode.COLLECTIVE,
                workers,
                workers,
                0,
                0,
                List.of(),
                0,
                Duration.ZERO,
                Duration.ofMinutes(1),
                null,
                List.of(),
                1,
                false,
                Duration.ofSeconds(60),
                Duration.ofSeconds(120),
                null,
                null,
                0);
        data = RosterData.empty(settings, now);
        for (int left = workers + random.nextInt(2); left > 0; left--) {
            addMember();
        }
    }

    void addMember() {
        String name = "m" + joined++;
        Launcher launcher = new Launcher(true, Launcher.Checks.NEVER, null, null);
        Registration registration = new Registration(
                Role.WORKER, Endpoint.parse("test", name + ":1"), null, "", "cpu", List.of(), launcher);
        commit(roster -> roster.join(
                new Applicant(name, registration, "1", "", "", List.of(), true, null), data.settings(), 1000));
    }

    /** In a random order. */
    List<String> workers() {
        List<String> names = new ArrayList<>(data.generation().names(Role.WORKER));
        Collections.shuffle(names, random);
        return names;
    }

    /** Starts the programs from the checkpoint. All but {@code stuck} come as far as their first report. */
    void start(String stuck) {
        ranks.clear();
        pass(3 + random.nextInt(20));
        step = checkpoint;
        for (String name : workers()) {
            if (!name.equals(stuck)) {
                Rank rank = new Rank();
                rank.step = step;
                rank.steppedAt = now;
                ranks.put(name, rank);
                beat(List.of(name));
            }
        }
    }

    /** The steps take three times as long if there is a straggler. */
    void train(int steps, String straggler) {
        for (int left = steps; left > 0; left--) {
            pass(straggler == null ? 1 : 3);
            bestStep = Math.max(bestStep, ++step);
            checkpoint = step % CHECKPOINT_STEPS == 0 ? step : checkpoint;
            ranks.forEach((name, rank) -> {
                rank.step = step;
                rank.steppedAt = now;
                rank.waiting = false;
                rank.busy += name.equals(straggler) ? 2.9 : 0.9;
            });
        }
    }

    void waitFor(String stuck) {
        ranks.forEach((name, rank) -> rank.waiting = marksWaits && !name.equals(stuck));
    }

    void save() {
        checkpoint = step;
    }

    void pass(int seconds) {
        for (int left = seconds; left > 0; left--) {
            long second = now.getEpochSecond();
            beat(ranks.keySet().stream()
                    .filter(name -> (name.hashCode() + second) % BEAT_SECONDS == 0)
                    .toList());
            now = now.plusSeconds(1);
        }
    }

    /** A launcher sends its last report before it says that its program has ended. */
    void programEnds(String name, Consumer<Roster> command) {
        beat(List.of(name));
        vanish(name);
        commit(command);
    }

    void vanish(String name) {
        ranks.remove(name);
    }

    void commit(Consumer<Roster> command) {
        Roster roster = new Roster(data, generation -> progress, now);
        command.accept(roster);
        roster.settle();
        roster.closedIncidents()
                .forEach(incident -> assertThat(incidents.put(incident.number(), incident))
                        .as("an incident is closed once")
                        .isNull());
        if (roster.data().generation().number() != data.generation().number()) {
            progress = Progress.beginning(now.toEpochMilli());
            ranks.clear();
        }
        data = roster.data();
    }

    private void beat(List<String> names) {
        if (!data.state().hasGeneration()) {
            return;
        }
        Map<String, ProgressReport> reports = new HashMap<>();
        for (String name : names) {
            Rank rank = ranks.get(name);
            if (rank != null) {
                reports.put(
                        name,
                        new ProgressReport(
                                data.generation().number(),
                                rank.step,
                                StepSource.REPORTED,
                                rank.steppedAt,
                                marksWaits ? rank.busy : null,
                                rank.waiting,
                                false,
                                Duration.ZERO,
                                now));
            }
        }
        progress = progress.with(reports, data, now.toEpochMilli());
        Hangs hangs = new Hangs(progress, data);
        Alarms alarms = Alarms.of(
                hangs.at(now.toEpochMilli()),
                hangs.inferred(),
                progress.stragglers(data.run().alarms().stragglers()));
        if (!alarms.equals(data.run().alarms())) {
            commit(roster -> roster.raise(alarms));
        }
    }
}
