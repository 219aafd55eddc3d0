package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.LoadIngestion;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Words;
import java.util.Arrays;

/** Takes in what a new cycle says: the placement is the truth, and the counts join the history that all replicas share. */
final class CycleIntake {
    private CycleIntake() {}

    /** Returns the replica with the cycle noted, and still to be answered. */
    static Replica take(ExpertJob job, Replica before, boolean restarted, long number, Cycle cycle) {
        ExpertSettings settings = job.settings();
        Long inFlight = before.inFlight();
        boolean placed = before.placed() && !restarted;
        if (inFlight != null && before.last().outcome() == Replica.Outcome.MOVED) {
            placed |= conclude(job, before.name(), job.rearrangement(inFlight), restarted, cycle);
            inFlight = null;
        }
        if (Fleet.all(job).size() == 1
                && !Arrays.deepEquals(job.live().experts(), cycle.held().experts())) {
            job.makeLive(cycle.held(), null);
        }
        long window = before.window();
        Replica.Balances balances = before.balances();
        Double counted = null;
        if (cycle.hasLoad()) {
            // A window is one cycle of the whole fleet, so that the history covers the same time whatever its size.
            if (window == Windows.open(job).number()) {
                Windows.close(job, Windows.open(job));
            }
            LoadIngestion.report(job, LoadReport.summed(cycle.counts()));
            window = Windows.open(job).number();
            counted = cycle.held().balance(cycle.counts(), settings.dispatch());
            balances =
                    new Replica.Balances(restarted ? null : before.last().expected(), counted, cycle.measuredBalance());
        }
        Replica.LastCycle last = new Replica.LastCycle(
                number, job.now(), Replica.Outcome.PLANNING, "", before.last().heldBackSince(), counted);
        Replica replica = new Replica(
                before.number(),
                before.name(),
                before.incarnations(),
                window,
                placed,
                inFlight,
                last,
                balances,
                before.shadow());
        job.effects().startTimer(Fleet.silence(replica), Fleet.timeout(settings));
        job.effects().count("ballast.experts.cycles", "Cycles that engines have sent", 1);
        return replica;
    }

    /** Ends the rearrangement that the last cycle was answered with. True when the replica has carried it out. */
    private static boolean conclude(
            ExpertJob job, String name, Rearrangement answered, boolean restarted, Cycle cycle) {
        Placement planned = job.planOf(answered).to();
        long unlike = cycle.layersUnlike(planned, job.settings());
        if (unlike == 0) {
            job.makeLive(cycle.held(), answered);
            Lifecycle.confirm(job, answered, "replica " + name + " holds the plan");
        } else if (restarted) {
            Lifecycle.finish(job, answered, RearrangementState.CANCELLED, "replica " + name + " restarted");
        } else {
            Lifecycle.finish(
                    job,
                    answered,
                    RearrangementState.FAILED,
                    "replica %s did not carry out the plan in %s".formatted(name, Words.count(unlike, "layer")));
        }
        return unlike == 0;
    }
}
