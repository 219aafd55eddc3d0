package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.Serving;
import dev.ballast.experts.rules.Tenure;
import dev.ballast.experts.rules.loads.LoadIngestion;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.loads.LoadWindow;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.rules.trial.Arm;
import dev.ballast.experts.rules.trial.TimedCycle;
import dev.ballast.experts.rules.trial.Timing;
import dev.ballast.experts.rules.trial.TrialRules;
import dev.ballast.platform.Words;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Takes in what a new cycle says: the placement is the truth, and the counts join the history that all replicas share. */
final class CycleIntake {
    private final ExpertJob job;
    private final Replica replica;
    private final Cycle cycle;

    /** Whether the process that got the last answer sent this cycle, and had served before. */
    private final boolean continues;

    private CycleIntake(ExpertJob job, Replica replica, Cycle cycle, boolean continues) {
        this.job = job;
        this.replica = replica;
        this.cycle = cycle;
        this.continues = continues;
    }

    /** Leaves the replica with the cycle noted, and still to be answered. */
    static void take(ExpertJob job, Replica replica, boolean restarted, long number, Cycle cycle) {
        new CycleIntake(job, replica, cycle, !restarted && !replica.isStarting()).take(restarted, number);
    }

    private void take(boolean restarted, long number) {
        Replica.LastCycle last = replica.last;
        Optional<Placement> before =
                job.table(Replica.Held.class).find(replica.number).map(Replica.Held::placement);
        if (restarted && !replica.isStarting()) {
            job.effects()
                    .event(
                            "REPLICA_RESTARTED",
                            "Replica %s came back as '%s'".formatted(replica.name, cycle.incarnation()));
            replica.restart(job.now());
        }
        replica.deployment = cycle.deployment().after(replica.deployment);
        replica.asksShadow = cycle.asksShadow();
        Placement held = followUp(before);

        boolean sameRanks = continues
                && before.filter(earlier -> earlier.rankSet().equals(cycle.target()))
                        .isPresent();
        boolean unbroken = sameRanks && number == last.number() + 1;
        int moves = sameRanks && held.rankSet().equals(cycle.target())
                ? Placements.moves(
                        before.orElseThrow().experts(),
                        held.experts(),
                        held.shape().slotsPerRank())
                : 0;
        noteTime(moves, unbroken);
        noteTrial(sameRanks, unbroken);
        Double balance = noteLoad(held);
        ShadowMode.score(job, replica, cycle, sameRanks, moves);
        replica.open(number, job.now(), balance);
        replica.samples = Turns.maySample(job, replica, held.shape());
        job.effects().count("ballast.experts.cycles", "Cycles that engines have sent", 1);
    }

    /** Judges whether the replica did as it was told, and returns what it holds, with the table that goes with it. */
    private Placement followUp(Optional<Placement> before) {
        Replica.Outcome outcome = replica.last.outcome();
        Rearrangement answered =
                outcome == Replica.Outcome.MOVED ? job.rearrangement(requireNonNull(replica.inFlight)) : null;
        Placement expected = answered == null
                ? before.orElse(cycle.held())
                : job.planOf(answered).to();
        long unlike = Layouts.layersUnlike(cycle.held(), expected, job.settings());
        boolean given = answered != null || outcome == Replica.Outcome.STARTED;
        // One that abandons a plan still holds what Ballast chose before, in some layers at least.
        replica.placed = unlike == 0 ? replica.placed || given : replica.placed && answered != null;
        Placement held = replica.placed && unlike == 0
                ? replica.serving(job).fitting(Layouts.withTableOf(cycle.held(), expected))
                : cycle.held();
        Fleet.hold(job, replica, held);
        if (answered != null) {
            conclude(answered, unlike, held);
        } else if (Fleet.all(job).size() == 1 && !Arrays.deepEquals(job.live().experts(), held.experts())) {
            job.makeLive(held, null);
        }
        return held;
    }

    private void conclude(Rearrangement answered, long unlike, Placement held) {
        replica.inFlight = null;
        if (unlike == 0) {
            job.makeLive(held, answered);
            Lifecycle.confirm(job, answered, replica.version, "replica " + replica.name + " holds the plan");
            replica.failures = 0;
            replica.move(answered.figures(), replica.last.at());
            if (answered.origin().cause() != Cause.ROLLBACK) {
                Fleet.pin(job, replica.lastMove, false);
                replica.lastMove = answered.id();
                Fleet.pin(job, replica.lastMove, true);
            }
        } else if (continues) {
            Lifecycle.finish(
                    job,
                    answered,
                    RearrangementState.FAILED,
                    "replica %s did not carry out the plan in %s"
                            .formatted(replica.name, Words.count(unlike, "layer")));
            replica.fail("it does not carry out its plans");
            replica.plannedWindow = 0;
        } else {
            Lifecycle.finish(job, answered, RearrangementState.CANCELLED, "replica " + replica.name + " restarted");
        }
    }

    /** Untimed, the steps follow from the counts and the seconds from the clock. */
    private void noteTime(int moves, boolean unbroken) {
        Duration interval = continues ? Duration.between(replica.last.at(), job.now()) : Duration.ZERO;
        if (unbroken) {
            Duration pace = replica.pace;
            replica.pace = pace == null || pace.compareTo(interval) < 0
                    ? interval
                    : pace.multipliedBy(3).plus(interval).dividedBy(4);
        }
        List<Timing> timing = cycle.timing();
        replica.tenure = timing.isEmpty()
                ? replica.tenure.plusCycle(
                        replica.serving(job)
                                .stepsIn(
                                        cycle.counted().counts(),
                                        cycle.deployment().batch()),
                        interval.toMillis() / 1e3)
                : replica.tenure.plusCycle(
                        timing.stream().mapToDouble(Timing::steps).sum(),
                        timing.stream().mapToDouble(Timing::seconds).sum());
        if (moves > 0 && cycle.stallSeconds() > 0) {
            replica.tenure = replica.tenure.with(new Tenure.Stall(cycle.stallSeconds(), moves));
        }
    }

    private void noteTrial(boolean sameRanks, boolean unbroken) {
        if (!sameRanks) {
            TrialRules.interrupt(job, replica.number);
        }
        Arm ran = null;
        if (unbroken && replica.runsOwnBalancer()) {
            ran = Arm.ENGINE;
        } else if (unbroken && replica.placed && replica.failures == 0 && !replica.isPlanning() && !job.paused()) {
            ran = Arm.BALLAST;
        }
        if (TrialRules.cycle(
                        job, replica.number, replica.name, new TimedCycle(ran, cycle.timing(), cycle.stallSeconds()))
                .isPresent()) {
            Modes.handBack(job);
        }
    }

    /** Returns the balance of its counts on what it holds, if it has any. */
    private @Nullable Double noteLoad(Placement held) {
        replica.tokens = cycle.tokens();
        if (replica.tokens == 0) {
            return null;
        }
        // A window is one cycle of the whole fleet, so that the history covers the same time whatever its size.
        LoadWindow open = Windows.open(job);
        if (replica.window == open.number() && open.isReady(job)) {
            Windows.close(job, open);
        }
        Cycle.Counted counted = cycle.counted();
        LoadIngestion.report(job, LoadReport.summed(counted.counts()));
        replica.window = job.openWindow();
        if (counted.routing() != null) {
            RoutingSamples.extend(job, counted.routing());
        } else if (counted.routingFault() != null) {
            job.effects()
                    .event(
                            "ROUTING_REFUSED",
                            "The routing of replica %s was left out: %s"
                                    .formatted(replica.name, counted.routingFault()));
        }
        Serving.Score score = replica.serving(job).score(held, counted.counts(), counted.routing());
        Double predicted = continues && !replica.runsOwnBalancer() ? replica.last.expected() : null;
        replica.balances = new Replica.Balances(predicted, score.balance(), cycle.measuredBalance());
        replica.time = score.time();
        return score.balance();
    }
}
