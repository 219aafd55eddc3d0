package dev.ballast.experts.planner.workload;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A router that first chooses a few groups of consecutive experts, and then picks only within them. A token's picks
 * then share a group more often than counts alone would suggest.
 */
public record RouterGroups(int groups, int perToken) {
    /** How many times likelier than by chance two picks are to take experts of one group, or of two. */
    private double affinity(boolean sameGroup) {
        return sameGroup ? (double) groups / perToken : (1 - 1.0 / perToken) / (1 - 1.0 / groups);
    }

    /** The same for two picks of any of these experts, given every expert's load. */
    public double affinity(IntStream experts, long[] loads) {
        double[] ofGroup = new double[groups];
        experts.forEach(expert -> ofGroup[expert / (loads.length / groups)] += (double) loads[expert]);
        double all = Arrays.stream(ofGroup).sum();
        double same = all > 0 ? Arrays.stream(ofGroup).map(load -> load * load).sum() / (all * all) : 0;
        return same * affinity(true) + (1 - same) * affinity(false);
    }

    /** The tokens of a step that pick both of two experts, given each one's picks. */
    float[][] together(double[] mean, int batch, int picks) {
        int size = mean.length / groups;
        double pairs = (picks - 1.0) / picks / batch;
        float[][] both = new float[mean.length][mean.length];
        for (int expert = 0; expert < mean.length; expert++) {
            for (int group = 0; group < groups; group++) {
                double each = pairs * mean[expert] * affinity(group == expert / size);
                for (int other = group * size; other < (group + 1) * size; other++) {
                    both[expert][other] = (float) (each * mean[other]);
                }
            }
        }
        return both;
    }
}
