package dev.ballast.federation;

import static java.util.Objects.requireNonNull;

import dev.ballast.federation.Population.Device;
import dev.ballast.federation.Population.Stay;
import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.AssignmentState;
import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.Federation;
import dev.ballast.federation.rules.FederationRules;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.MemoryRecords;
import dev.ballast.federation.rules.Participation;
import dev.ballast.federation.rules.QuietEffects;
import dev.ballast.federation.rules.Receipt;
import dev.ballast.federation.rules.RoundState;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.rules.TrainingResult;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * One run of federated averaging on a simulated clock, driven by the server's own {@link FederationRules}. A device that
 * goes offline loses its work, and is missed only when its lease ends. A straggler trains on, and reports late.
 */
final class TrainingRun extends QuietEffects {
    static final double TARGET_ACCURACY = 0.40;

    /** Added after tuning, which showed that the target falls early in a run. */
    static final double LATER_ACCURACY = 0.45;

    static final double HOURS = 12;

    private static final double TRACE_SECONDS = 4 * 86_400;

    /** Minutes are infinite when the run never got there. The accuracy is the mean over the last hour. */
    record Outcome(
            double minutesToTarget,
            double minutesToLater,
            double accuracy,
            double slowestFifthAccuracy,
            double busyHours,
            double wastedHours,
            Participation participation,
            int rounds) {}

    private record Event(double time, long order, Runnable action) {}

    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingDouble(Event::time).thenComparingLong(Event::order));
    private final Map<String, Phone> phones = new TreeMap<>();
    private final Population population;
    private final FederationSettings settings;
    private final float learningRate;
    private final SplittableRandom batches;
    private final FederationRules rules;
    private final double start;
    private final CharacterModel local = new CharacterModel();

    private double now;
    private long scheduled;
    private long deadlines;
    private CharacterModel global = new CharacterModel();
    private CharacterModel sum = new CharacterModel();
    private float summedSamples;
    private float summedIterations;
    private double countedSeconds;
    private double pendingSeconds;
    private double busySeconds;
    private double minutesToTarget = Double.POSITIVE_INFINITY;
    private double minutesToLater = Double.POSITIVE_INFINITY;

    TrainingRun(Population population, FederationSettings settings, float learningRate) {
        Random random = new Random(new SplittableRandom(settings.seed()).nextLong());
        this.population = population;
        this.settings = settings;
        this.learningRate = learningRate;
        this.batches = new SplittableRandom(settings.seed());
        this.start = random.nextDouble(TRACE_SECONDS - HOURS * 3600);
        this.now = start;
        this.rules = FederationRules.of(
                new Federation("benchmark", settings),
                new MemoryRecords(),
                this,
                () -> Instant.ofEpochMilli(Math.round(now * 1000)));
        population.pair(random).forEach(device -> phones.put(device.id(), new Phone(device)));
    }

    Outcome run() {
        phones.values().forEach(Phone::scheduleStays);
        DoubleSummaryStatistics lastHour = new DoubleSummaryStatistics();
        DoubleSummaryStatistics lastHourOfSlowest = new DoubleSummaryStatistics();
        int[] ofSlowest = phones.values().stream()
                .map(phone -> phone.device)
                .sorted(Comparator.comparingDouble(device -> device.speed().samplesPerSecond()))
                .limit(phones.size() / 5)
                .flatMapToInt(device -> Arrays.stream(device.heldOut()))
                .toArray();
        for (int minutes = 0; minutes < 60; minutes += 2) {
            at(start + HOURS * 3600 - 60 * minutes, () -> {
                lastHour.accept(global.accuracy(population.heldOut()));
                lastHourOfSlowest.accept(global.accuracy(ofSlowest));
            });
        }
        while (!events.isEmpty() && events.element().time() <= start + HOURS * 3600) {
            Event event = events.remove();
            now = event.time();
            event.action().run();
        }
        Map<Integer, Long> histogram = rules.records().allClients().stream()
                .collect(Collectors.groupingBy(client -> client.service().counted(), Collectors.counting()));
        return new Outcome(
                minutesToTarget,
                minutesToLater,
                lastHour.getAverage(),
                lastHourOfSlowest.getAverage(),
                busySeconds / 3600,
                (busySeconds - countedSeconds - pendingSeconds) / 3600,
                Participation.of(histogram.entrySet().stream()
                        .map(bar -> new Participation.Bar(
                                bar.getKey(), bar.getValue().intValue()))
                        .toList()),
                rules.federation().completedRounds());
    }

    @Override
    public void setDeadline(Duration term) {
        long mine = ++deadlines;
        at(now + term.toSeconds(), () -> {
            if (mine == deadlines) {
                rules.rounds().deadlinePassed();
            }
        });
    }

    @Override
    public void assigned(List<Assignment> assignments) {
        assignments.forEach(assignment -> at(now, phones.get(assignment.client())::startWork));
    }

    @Override
    public void received(Receipt receipt) {
        if (receipt.outcome() == Receipt.Outcome.COUNTED) {
            Phone phone = phones.get(receipt.client());
            int samples = phone.device.examples().length;
            // The weights of the Python package: each change counts by the iteration, and less the older it is.
            float weight = samples / (1f + requireNonNull(receipt.staleness())) / phone.iterations;
            sum.add(local, weight);
            sum.add(phone.downloaded, -weight);
            summedIterations += (float) samples * phone.iterations;
            summedSamples += samples;
            pendingSeconds += now - phone.workingSince;
        }
    }

    @Override
    public void closed(RoundView round) {
        if (round.state() == RoundState.COMPLETED) {
            CharacterModel next = new CharacterModel();
            next.copyFrom(global);
            next.add(sum, summedIterations / summedSamples / summedSamples);
            global = next;
            countedSeconds += pendingSeconds;
            if (Double.isInfinite(minutesToLater)) {
                double accuracy = global.accuracy(population.heldOut());
                double minutes = (now - start) / 60;
                minutesToTarget = accuracy >= TARGET_ACCURACY ? Math.min(minutesToTarget, minutes) : minutesToTarget;
                minutesToLater = accuracy >= LATER_ACCURACY ? minutes : minutesToLater;
            }
        }
        sum = new CharacterModel();
        summedSamples = 0;
        summedIterations = 0;
        pendingSeconds = 0;
    }

    private void at(double time, Runnable action) {
        events.add(new Event(time, scheduled++, action));
    }

    private final class Phone {
        private final Device device;
        private boolean online;
        private int departures;
        private boolean working;
        private double workingSince;
        private CharacterModel downloaded = global;
        private int iterations;

        Phone(Device device) {
            this.device = device;
        }

        void scheduleStays() {
            for (Stay stay : device.stays()) {
                if (stay.until() > start) {
                    at(Math.max(start, stay.from()), this::arrive);
                    at(stay.until(), this::depart);
                }
            }
        }

        private void arrive() {
            online = true;
            ClientInfo info = new ClientInfo(
                    null,
                    device.speed().samplesPerSecond(),
                    device.speed().kilobitsPerSecond() / 1000,
                    device.examples().length,
                    null);
            rules.enrolment().register(Map.of(device.id(), Optional.of(info)), Integer.MAX_VALUE);
            rules.enrolment().hear(rules.client(device.id()), true);
            // After the other arrivals of this instant, as one group commit would take them.
            at(now, rules.rounds()::advance);
            at(now, this::startWork);
        }

        private void depart() {
            online = false;
            stopWork();
            int mine = ++departures;
            at(now + settings.clientLease().toSeconds(), () -> {
                if (!online && mine == departures) {
                    rules.enrolment().lose(List.of(device.id()));
                    rules.rounds().advance();
                }
            });
        }

        private void startWork() {
            if (!online || working) {
                return;
            }
            Assignment assignment = rules.records()
                    .assignment(rules.client(device.id()).lastRound(), device.id())
                    .filter(found -> found.state() == AssignmentState.TRAINING)
                    .orElse(null);
            if (assignment == null) {
                return;
            }
            working = true;
            workingSince = now;
            int mine = departures;
            downloaded = global;
            iterations = assignment.iterationNum();
            double training = assignment.iterationNum()
                    * settings.batchSize()
                    / device.speed().samplesPerSecond();
            double transfer =
                    2 * 8000 * CharacterModel.MEGABYTES / device.speed().kilobitsPerSecond();
            // The declared speed is never the whole truth.
            double disturbance = Math.exp(0.1 * batches.nextGaussian());
            at(now + disturbance * (training + transfer), () -> {
                if (mine == departures) {
                    finishWork(assignment);
                }
            });
        }

        private void finishWork(Assignment assignment) {
            stopWork();
            local.copyFrom(downloaded);
            CharacterModel.Losses losses = local.train(
                    device.examples(), assignment.iterationNum(), settings.batchSize(), learningRate, batches);
            rules.report(
                    device.id(),
                    new TrainingResult(
                            assignment.round(),
                            losses.mean(),
                            losses.rootMeanSquare(),
                            null,
                            device.examples().length,
                            now - workingSince,
                            null,
                            null));
            rules.rounds().advance();
        }

        private void stopWork() {
            busySeconds += working ? now - workingSince : 0;
            working = false;
        }
    }
}
