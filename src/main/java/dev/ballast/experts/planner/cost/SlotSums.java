package dev.ballast.experts.planner.cost;

import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The mean and variance of something that adds up over the slots of each rank or node, such as work or picks received.
 * Changing a slot takes time in proportion to the slots beside it if experts are paired, and constant time otherwise.
 */
final class SlotSums {
    /**
     * What one copy adds.
     *
     * @param share the part of its expert's tokens that counts here
     * @param lanes which of a step's tokens those are
     * @param slope how the mean follows the expert's picks
     * @param growth the factor by which the copy raises its group's term in {@link Busiest}, roughly
     * @param fall the inverse of that
     */
    record Copy(
            int expert,
            double share,
            long lanes,
            double mean,
            double variance,
            float slope,
            double growth,
            double fall) {
        Copy(int expert, double share, long lanes, double mean, double variance, double slope, double growth) {
            this(expert, share, lanes, mean, variance, (float) slope, growth, 1 / growth);
        }
    }

    interface Measure {
        Copy of(int expert, double share, long lanes);
    }

    private static final Copy EMPTY = new Copy(0, -1, 0, 0, 0, 0, 1);

    private final Undoable sums;
    private final Measure measure;
    private final @Nullable Pairing covariance;
    private final @Nullable Pairing together;
    /** Each group's first slot, and then the number of slots. */
    private final int[] firstSlot;

    private final int[] groupOf;
    private final Copy[] at;
    /** Two fields of those copies again, since adding up a node's pairs is much of a search. */
    private final int[] expertAt;

    private final long[] lanesAt;
    /** The copy of each expert that was measured last. Most experts have only one. */
    private final Copy[] measured;

    private final int moments;
    private final int[] changed;
    private final Copy[] former;
    private int changes;
    private boolean guessing;

    SlotSums(
            Undoable sums,
            int[] firstSlot,
            int experts,
            Measure measure,
            float @Nullable [][] covariance,
            float @Nullable [][] together) {
        this.sums = sums;
        this.firstSlot = firstSlot;
        this.measure = measure;
        this.covariance = covariance == null ? null : new Pairing(covariance, firstSlot.length - 1);
        this.together = together == null ? null : new Pairing(together, firstSlot.length - 1);
        groupOf = new int[firstSlot[firstSlot.length - 1]];
        for (int group = 0; group + 1 < firstSlot.length; group++) {
            Arrays.fill(groupOf, firstSlot[group], firstSlot[group + 1], group);
        }
        at = new Copy[groupOf.length];
        expertAt = new int[at.length];
        lanesAt = new long[at.length];
        measured = new Copy[experts];
        Arrays.fill(measured, EMPTY);
        moments = sums.allocate(3 * firstSlot.length);
        changed = new int[at.length];
        former = new Copy[at.length];
    }

    /** A copy's factor, if it adds this much to a level. */
    static double growth(Busiest busiest, double added) {
        return FastMath.exp2(Math.min(400, busiest.sharpness * added));
    }

    int groupOf(int slot) {
        return groupOf[slot];
    }

    double mean(int group) {
        return sums.get(moments + 3 * group);
    }

    double variance(int group) {
        return sums.get(moments + 3 * group + 1);
    }

    /** The ordered pairs of one token's picks that both land in the group, in a step, for each of the lanes. */
    double pairs(int group) {
        return sums.get(moments + 3 * group + 2);
    }

    /** Returns whether that changes anything. A change may set each slot once. */
    boolean set(int slot, int expert, double share, long lanes) {
        Copy old = at[slot];
        if (old.expert == expert && old.share == share && old.lanes == lanes) {
            return false;
        }
        Copy copy = measured[expert];
        if (copy.share != share || copy.lanes != lanes) {
            copy = measure.of(expert, share, lanes);
            measured[expert] = copy;
        }
        changed[changes] = slot;
        former[changes++] = old;
        int group = groupOf[slot];
        double variance = copy.variance - old.variance;
        if (covariance != null) {
            variance +=
                    2 * covarianceAdded(slot, covariance.of[expert], copy.slope, covariance.of[old.expert], old.slope);
        }
        if (together != null) {
            lanesAt[slot] = 0;
            double pairs = pairs(group, together.of[expert], lanes) - pairs(group, together.of[old.expert], old.lanes);
            sums.add(moments + 3 * group + 2, 2 * pairs);
        }
        sums.add(moments + 3 * group, copy.mean - old.mean);
        sums.add(moments + 3 * group + 1, variance);
        put(slot, copy);
        return true;
    }

    /** Roughly what a swap adds to the terms of its two groups, whose entries begin at {@code first}. */
    double guess(int slot, int other, Busiest busiest, int first, double ofVariance) {
        if (!guessing) {
            startGuessing();
        }
        int group = groupOf[slot];
        int otherGroup = groupOf[other];
        if (group == otherGroup) {
            return 0;
        }
        Copy one = at[slot];
        Copy two = at[other];
        double rise = two.growth * one.fall;
        double fall = one.growth * two.fall;
        if (covariance != null) {
            double rate = ofVariance * busiest.sharpness * busiest.sharpness * FastMath.LN_2 * FastMath.LN_2;
            rise *= roughExp(rate * covariance.exchanged(group, one, two));
            fall *= roughExp(rate * covariance.exchanged(otherGroup, two, one));
        }
        return busiest.term(first + group) * (rise - 1) + busiest.term(first + otherGroup) * (fall - 1);
    }

    /** Roughly the unordered pairs of picks that a swap brings together, less those that it parts. It follows a guess. */
    double guessPairs(int slot, int other) {
        return together == null || groupOf[slot] == groupOf[other]
                ? 0
                : together.exchanged(groupOf[slot], at[slot], at[other])
                        + together.exchanged(groupOf[other], at[other], at[slot]);
    }

    void commit() {
        for (int change = 0; guessing && change < changes; change++) {
            replace(changed[change], former[change]);
        }
        changes = 0;
    }

    /** Only guesses need the sums of pairings, and most starts are weighed and dropped without one. */
    private void startGuessing() {
        Stream.of(covariance, together).filter(Objects::nonNull).forEach(Pairing::clear);
        for (int slot = 0; slot < at.length; slot++) {
            replace(slot, EMPTY);
        }
        guessing = true;
    }

    private void replace(int slot, Copy leaving) {
        if (covariance != null) {
            covariance.replace(groupOf[slot], leaving, at[slot]);
        }
        if (together != null) {
            together.replace(groupOf[slot], leaving, at[slot]);
        }
    }

    void undo() {
        while (changes > 0) {
            put(changed[--changes], former[changes]);
        }
    }

    void clear() {
        Arrays.fill(at, EMPTY);
        Arrays.fill(lanesAt, 0);
        changes = 0;
        guessing = false;
    }

    private static double roughExp(double power) {
        double half = Math.max(0, 1 + power / 2);
        return half * half;
    }

    /** Something that each two experts have, and its sum between each expert and the committed copies of each group. */
    private static final class Pairing {
        final float[][] of;
        private final float[][] withGroup;

        Pairing(float[][] of, int groups) {
            this.of = of;
            withGroup = new float[groups][of.length];
        }

        double exchanged(int group, Copy leaving, Copy arriving) {
            float[] sums = withGroup[group];
            return arriving.slope * (sums[arriving.expert] - leaving.slope * of[leaving.expert][arriving.expert])
                    - leaving.slope * (sums[leaving.expert] - leaving.slope * of[leaving.expert][leaving.expert]);
        }

        void replace(int group, Copy leaving, Copy arriving) {
            float[] sums = withGroup[group];
            float[] less = of[leaving.expert];
            float[] more = of[arriving.expert];
            float lost = leaving.slope;
            float gained = arriving.slope;
            for (int expert = 0; expert < sums.length; expert++) {
                sums[expert] += gained * more[expert] - lost * less[expert];
            }
        }

        void clear() {
            Arrays.stream(withGroup).forEach(sums -> Arrays.fill(sums, 0));
        }
    }

    private double covarianceAdded(int slot, float[] row, float slope, float[] oldRow, float oldSlope) {
        double added = 0;
        for (int other = firstSlot[groupOf[slot]]; other < firstSlot[groupOf[slot] + 1]; other++) {
            Copy beside = other == slot ? EMPTY : at[other];
            added += ((double) row[beside.expert] * slope - (double) oldRow[beside.expert] * oldSlope) * beside.slope;
        }
        return added;
    }

    /** Of a copy in these lanes with the group's copies. */
    private double pairs(int group, float[] withExpert, long lanes) {
        double pairs = 0;
        for (int slot = firstSlot[group], end = lanes == 0 ? 0 : firstSlot[group + 1]; slot < end; slot++) {
            pairs += withExpert[expertAt[slot]] * (double) Long.bitCount(lanes & lanesAt[slot]);
        }
        return pairs;
    }

    private void put(int slot, Copy copy) {
        at[slot] = copy;
        expertAt[slot] = copy.expert;
        lanesAt[slot] = copy.lanes;
    }
}
