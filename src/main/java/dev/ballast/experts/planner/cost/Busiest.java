package dev.ballast.experts.planner.cost;

/**
 * The expected time of the busiest of several ranks or ports. Each has a level: its mean, plus as many standard
 * deviations as the highest of so many normal draws lies above theirs. The result is a log-sum-exp of the levels, as soft
 * as steps are noisy, since one that is a little lower is still sometimes the busiest.
 */
final class Busiest {
    /** No time is taken to be known to less than this part of it. */
    private static final double LEAST_SPREAD = 0.01;

    /** What a typical variance adds to a level. */
    final double margin;
    /** How fast a term grows with its level: it doubles for each 1 / sharpness. */
    final double sharpness;

    private final Undoable sums;
    private final double[] members;
    private final double deviations;
    private final double softness;
    private final int ranks;
    private final int level;
    private final int term;
    private final int total;
    /** Taken from every exponent, to keep the terms within range. It is whole, so it changes no result. */
    private double shift;

    private double lastTotal;
    private double inverseTotal;

    /** Each entry stands for so many alike {@code members}. The typical mean and variance set the softness. */
    Busiest(Undoable sums, double[] members, int ranks, double typicalMean, double typicalVariance) {
        this.sums = sums;
        this.members = members;
        this.ranks = ranks;
        deviations = highestOfNormals(ranks);
        double least = LEAST_SPREAD * typicalMean;
        double spread = Math.sqrt(typicalVariance + least * least) + 1e-9;
        margin = deviations * spread;
        sharpness = deviations / spread / FastMath.LN_2;
        softness = spread / deviations;
        level = sums.allocate(members.length);
        term = sums.allocate(members.length);
        total = sums.allocate(1);
    }

    void set(int index, double mean, double variance) {
        double reached = mean + deviations * Math.sqrt(variance > 0 ? variance : 0);
        double next = members[index] * FastMath.exp2(reached * sharpness - shift);
        sums.set(level + index, reached);
        sums.add(total, next - sums.get(term + index));
        sums.set(term + index, next);
    }

    double value() {
        // What is left after subtracting nearly all of a sum is only rounding.
        double sum = Math.max(sums.get(total), 1e-9 * lastTotal);
        return softness * (FastMath.log(sum / ranks) + shift * FastMath.LN_2);
    }

    double term(int index) {
        return sums.get(term + index);
    }

    /** The chance that this entry is the busiest. */
    double weight(int index) {
        return term(index) * inverseTotal;
    }

    /** What adding this much to the terms would add to the value. */
    double effect(double added) {
        double part = added * inverseTotal;
        return softness * (Math.abs(part) < 0.25 ? part * (1 - part / 2) : FastMath.log(Math.max(1e-9, 1 + part)));
    }

    /** Adds the terms up afresh if that is asked, or if they have moved far since the last time. */
    void commit(boolean afresh) {
        if (afresh || sums.get(total) < lastTotal / 4 || sums.get(total) > lastTotal * 4) {
            addUp();
        }
        inverseTotal = 1 / sums.get(total);
    }

    private void addUp() {
        double highest = 0;
        for (int index = 0; index < members.length; index++) {
            highest = Math.max(highest, sums.get(level + index));
        }
        shift = Math.rint(highest * sharpness);
        lastTotal = 0;
        for (int index = 0; index < members.length; index++) {
            sums.set(term + index, members[index] * FastMath.exp2(sums.get(level + index) * sharpness - shift));
            lastTotal += term(index);
        }
        sums.set(total, lastTotal);
    }

    /** The expected maximum of so many standard normal draws with a fixed sum, by its usual expansion. */
    private static double highestOfNormals(int draws) {
        double log = StrictMath.log(Math.max(2, draws));
        double root = Math.sqrt(2 * log);
        return root - (StrictMath.log(log) + 1.377) / (2 * root);
    }
}
