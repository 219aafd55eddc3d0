package dev.ballast.experts.planner.cost;
import dev.ballast.experts.planner.layer.Copies;
import dev.ballast.experts.planner.dispatch.Lanes;
import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.workload.Covariance;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Layer;

import java.util.Arrays;

/**
 * The load that a step's busiest rank is expected to have, while a search changes the row. A rank's level is its mean
 * plus as many standard deviations as the highest of so many normal draws lies above theirs. The peak is a smooth
 * maximum of the levels, as soft as steps are noisy: a rank that is a little lower is still sometimes the busiest.
 */
public final class ExpectedPeak {
    /** The smooth maximum is the 16-norm of the levels above a base. */
    private static final int POWER = 16;

    private static final double LEAST_SPREAD = 0.01;

    /** What a typical rank's variance adds to its level. */
    public final double margin;

    private final RankDomains domains;
    private final double[] weight;
    private final Covariance covariance;
    private final Lanes lanes;
    private final double deviations;
    private final double base;

    private final int[] expertAt;
    private final double[] partAt;
    private final long[] lanesAt;
    private final double[] mean;
    private final double[] variance;
    private final double[] penalty;
    private double allPenalty;
    private double peak;

    /** What the change that is being weighed has overwritten. */
    private final Saved[] saved;

    private int savedCount;
    private final long[] dealt;
    private double newPenalty;
    private double newPeak;

    private static final class Saved {
        int slot;
        int expert;
        double part;
        long lanes;
        double mean;
        double variance;
        double penalty;
    }

    public ExpectedPeak(Layer target, Covariance covariance) {
        domains = target.domains;
        weight = target.weight;
        this.covariance = covariance;
        lanes = domains.senders.step();
        deviations = highestOfNormals(domains.ranks);
        double spread = Math.sqrt(covariance.trace() / domains.ranks + LEAST_SPREAD * LEAST_SPREAD);
        margin = deviations * spread;
        base = target.floor.peak() + margin - POWER * spread / deviations;
        expertAt = new int[domains.slots];
        partAt = new double[domains.slots];
        lanesAt = new long[domains.slots];
        mean = new double[domains.ranks];
        variance = new double[domains.ranks];
        penalty = new double[domains.ranks];
        saved = new Saved[2 * domains.ranks + 2];
        Arrays.setAll(saved, index -> new Saved());
        dealt = new long[domains.ranks + 1];
    }

    /** Measures from scratch. */
    public void start(LoadedRow state) {
        Arrays.fill(partAt, 0);
        Arrays.fill(lanesAt, 0);
        Arrays.fill(mean, 0);
        Arrays.fill(variance, 0);
        Copies copies = new Copies(state);
        for (int expert = 0; expert < weight.length; expert++) {
            copies.read(expert);
            savedCount = 0;
            place(copies);
        }
        sumPenalty();
    }

    public double value() {
        return peak;
    }

    public int higher(int rank, int other) {
        return penalty[other] > penalty[rank] ? other : rank;
    }

    /** What the change adds to the peak. Follow it with {@link #commit} or {@link #undo}. */
    public double weigh(Change change) {
        savedCount = 0;
        newPenalty = allPenalty;
        place(change.leaving);
        place(change.arriving);
        newPeak = peakOf(newPenalty);
        return newPeak - peak;
    }

    public void commit() {
        // What is left after subtracting most of a sum is mostly rounding.
        if (newPenalty < allPenalty * 0.9) {
            sumPenalty();
        } else {
            allPenalty = newPenalty;
            peak = newPeak;
        }
    }

    public void undo() {
        while (savedCount > 0) {
            Saved old = saved[--savedCount];
            int rank = domains.rankOfSlot[old.slot];
            expertAt[old.slot] = old.expert;
            partAt[old.slot] = old.part;
            lanesAt[old.slot] = old.lanes;
            mean[rank] = old.mean;
            variance[rank] = old.variance;
            penalty[rank] = old.penalty;
        }
    }

    private void place(Copies copies) {
        lanes.deal(copies.holders, copies.count, copies.expert, dealt);
        for (int copy = 0; copy < copies.count; copy++) {
            int slot = copies.slots[copy];
            if (expertAt[slot] != copies.expert || partAt[slot] != copies.parts[copy] || lanesAt[slot] != dealt[copy]) {
                set(slot, copies.expert, copies.parts[copy], dealt[copy]);
            }
        }
    }

    private void set(int slot, int expert, double part, long mask) {
        int rank = domains.rankOfSlot[slot];
        Saved old = saved[savedCount++];
        old.slot = slot;
        old.expert = expertAt[slot];
        old.part = partAt[slot];
        old.lanes = lanesAt[slot];
        old.mean = mean[rank];
        old.variance = variance[rank];
        old.penalty = penalty[rank];
        partAt[slot] = 0;
        lanesAt[slot] = 0;
        mean[rank] += part * weight[expert] - old.part * weight[old.expert];
        variance[rank] += varianceAdded(rank, old, expert, part, mask);
        expertAt[slot] = expert;
        partAt[slot] = part;
        lanesAt[slot] = mask;
        penalty[rank] = penaltyOf(rank);
        newPenalty += penalty[rank] - old.penalty;
    }

    private double penaltyOf(int rank) {
        double over = mean[rank] + deviations * Math.sqrt(variance[rank] > 0 ? variance[rank] : 0) - base;
        double squared = over > 0 ? over * over : 0;
        double fourth = squared * squared;
        double eighth = fourth * fourth;
        return eighth * eighth;
    }

    /** What the copy adds to the variance of a rank that has an empty slot for it, less what the old one would. */
    private double varianceAdded(int rank, Saved old, int expert, double part, long mask) {
        float[] row = covariance.paired[expert];
        float[] oldRow = covariance.paired[old.expert];
        float newPart = (float) part;
        float oldPart = (float) old.part;
        long oldMask = old.lanes;
        double local = 0;
        double common = 0;
        int end = row.length == 0 ? 0 : (rank + 1) * domains.size;
        for (int slot = rank * domains.size; slot < end; slot++) {
            int at = 2 * expertAt[slot];
            long served = lanesAt[slot];
            local += row[at] * Long.bitCount(mask & served) - oldRow[at] * Long.bitCount(oldMask & served);
            common += (row[at + 1] * newPart - oldRow[at + 1] * oldPart) * partAt[slot];
        }
        return alone(expert, part) - alone(old.expert, old.part) + 2 * common + local * (2.0 / Long.SIZE);
    }

    private double alone(int expert, double part) {
        return part * (covariance.alone[2 * expert] + part * covariance.alone[2 * expert + 1]);
    }

    private void sumPenalty() {
        allPenalty = 0;
        for (double each : penalty) {
            allPenalty += each;
        }
        peak = peakOf(allPenalty);
    }

    /** Square roots are exact, so every machine finds the same plan. */
    private double peakOf(double sum) {
        double average = sum > 0 ? sum * domains.fraction[domains.ranks] : 0;
        return base + Math.sqrt(Math.sqrt(Math.sqrt(Math.sqrt(average))));
    }

    /** The expected maximum of so many standard normal draws with a fixed sum, by its usual expansion. */
    private static double highestOfNormals(int draws) {
        double log = StrictMath.log(Math.max(2, draws));
        double root = Math.sqrt(2 * log);
        return root - (StrictMath.log(log) + 1.377) / (2 * root);
    }
}
