package dev.ballast.experts.planner.bound;

import dev.ballast.experts.planner.Limit;
import dev.ballast.experts.planner.layer.MinHeap;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.start.Grouping;
import dev.ballast.experts.planner.start.Quotas;
import dev.ballast.experts.planner.start.Replication;
import java.util.Arrays;

/**
 * A peak that no placement of one layer can get below, in units of the mean rank load.
 *
 * @param culprit the heaviest expert or group, whichever the limit speaks of
 */
public record Floor(double peak, Limit limit, int culprit) {
    public static final Floor MEAN = new Floor(1, Limit.NONE, 0);

    /**
     * The rank with the heaviest copy must fill its other slots too. A spare slot can lighten that copy or one of its
     * companions, but not both, so the floor is the best division of the spare slots between the two. Where copies
     * share unequally, a companion can be next to idle, so none is counted.
     */
    public static Floor ofCopies(double[] weight, Replication replication, RankDomains domains) {
        int spares = replication.heaviestAfter.length - 1;
        double[] lightest = lightest(replication.share, domains.equalShares ? domains.size - 1 : 0);
        double companions = 0;
        for (double share : lightest) {
            companions += share;
        }
        double peak = replication.heaviestAfter[spares] + companions;
        if (peak <= 1) {
            return MEAN;
        }
        int[] copies = new int[lightest.length];
        MinHeap bestSplit = new MinHeap(lightest.length);
        for (int index = 0; index < lightest.length; index++) {
            copies[index] = 1;
            bestSplit.add(index, -lightest[index] / 2);
        }
        double unsplit = companions;
        for (int diverted = 1; diverted <= spares && !bestSplit.isEmpty(); diverted++) {
            int index = bestSplit.top();
            int split = ++copies[index];
            companions -= lightest[index] / split / (split - 1);
            bestSplit.rekeyTop(-lightest[index] / split / (split + 1));
            peak = Math.min(peak, replication.heaviestAfter[spares - diverted] + companions);
        }
        int hottest = indexOfLargest(weight);
        boolean aloneTooHot = weight[hottest] / Math.min(domains.ranks, spares + 1) + unsplit > 1;
        return peak <= 1 ? MEAN : new Floor(peak, aloneTooHot ? Limit.HOT_EXPERT : Limit.SPARE_SLOTS, hottest);
    }

    /** Where the best grouping is not known, some domain still holds the heaviest group and its quota of others. */
    public static Floor ofGroups(double[] groupLoad, Grouping best, Quotas quotas, RankDomains domains) {
        int heaviest = indexOfLargest(groupLoad);
        double peak = best.peak();
        if (!best.isOptimal()) {
            int fewest = Math.max(
                    quotas.least[0],
                    groupLoad.length
                            - Arrays.stream(quotas.most).sum()
                            + Arrays.stream(quotas.most).min().orElseThrow());
            double together = groupLoad[heaviest]
                    + Arrays.stream(lightest(groupLoad, fewest - 1)).sum();
            for (int domain = 0; domain < domains.domains(); domain++) {
                peak = Math.min(peak, together / domains.ranksIn(domain));
            }
        }
        return peak <= 1 ? MEAN : new Floor(peak, Limit.HEAVY_GROUP, heaviest);
    }

    public Floor orHigher(Floor other) {
        return other.peak > peak ? other : this;
    }

    /** A quick proof that {@link #ofCopies} is the mean: half a rank holds the heaviest copy, and half its companions. */
    public static boolean isMild(double[] weight, RankDomains domains) {
        double light = 0.5 / domains.size;
        int sparesNeeded = 0;
        int companions = 0;
        int mostSpares = 0;
        for (double each : weight) {
            int spares = (int) (2 * each);
            sparesNeeded += spares;
            mostSpares = Math.max(mostSpares, spares);
            companions += each <= light ? 1 : 0;
        }
        return sparesNeeded <= domains.slots - weight.length
                && mostSpares < domains.ranks
                && companions >= domains.size;
    }

    private static double[] lightest(double[] values, int count) {
        MinHeap heaviestKept = new MinHeap(count);
        for (int index = 0; index < values.length && count > 0; index++) {
            if (index < count) {
                heaviestKept.add(index, -values[index]);
            } else if (values[index] < values[heaviestKept.top()]) {
                heaviestKept.removeTop();
                heaviestKept.add(index, -values[index]);
            }
        }
        double[] lightest = new double[count];
        for (int index = 0; index < count; index++) {
            lightest[index] = values[heaviestKept.removeTop()];
        }
        return lightest;
    }

    private static int indexOfLargest(double[] values) {
        int largest = 0;
        for (int index = 1; index < values.length; index++) {
            largest = values[index] > values[largest] ? index : largest;
        }
        return largest;
    }
}
