package dev.ballast.experts.planner.layer;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.balance.ChangeWeights;
import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.balance.PeakSearch;
import dev.ballast.experts.planner.balance.Search;
import dev.ballast.experts.planner.bound.Floor;
import dev.ballast.experts.planner.budget.Walk;
import dev.ballast.experts.planner.start.Grouping;
import dev.ballast.experts.planner.start.Packing;
import dev.ballast.experts.planner.start.Quotas;
import dev.ballast.experts.planner.start.Relabelling;
import dev.ballast.experts.planner.start.Repair;
import dev.ballast.experts.planner.start.Replication;
import dev.ballast.experts.planner.workload.Outlook;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One layer's problem: loads in units of the mean rank load, the ranks, and the ties if there are any. */
public final class Layer {
    private static final int OTHER_GROUPINGS = 4;

    public final RankDomains domains;
    public final double[] weight;
    public final Floor floor;

    private final int groups;
    private @Nullable Replication replication;

    /** With one domain the groups do not matter. */
    public Layer(RankDomains domains, double[] weight, int groups) {
        this.domains = domains;
        this.weight = weight;
        this.groups = groups;
        Floor ofCopies = Floor.isMild(weight, domains) ? Floor.MEAN : Floor.ofCopies(weight, replication(), domains);
        floor = isTied()
                ? ofCopies.orHigher(Floor.ofGroups(groupLoads(), bestGrouping(quotas()), quotas(), domains))
                : ofCopies;
    }

    public static double total(long[] loads) {
        double total = 0;
        for (long load : loads) {
            total += (double) load;
        }
        return total;
    }

    /** Without load every expert weighs the same. */
    public static double[] weights(long[] loads, double ranks) {
        double total = total(loads);
        double[] weights = new double[loads.length];
        if (total == 0) {
            Arrays.fill(weights, ranks / loads.length);
            return weights;
        }
        double scale = ranks / total;
        for (int expert = 0; expert < loads.length; expert++) {
            weights[expert] = (double) loads[expert] * scale;
        }
        return weights;
    }

    /** This layer with the loads that are expected next, if anything is known of them. */
    public Layer facing(@Nullable Outlook outlook) {
        return outlook == null ? this : new Layer(domains, outlook.mean, groups);
    }

    public boolean isTied() {
        return domains.domains() > 1;
    }

    public double peakOf(int[] row) {
        if (!domains.equalShares) {
            return new LoadedRow(domains, weight, row, null).peak();
        }
        int[] copies = Placements.copies(row, weight.length);
        double peak = 0;
        for (int first = 0; first < row.length; first += domains.size) {
            double load = 0;
            for (int slot = first; slot < first + domains.size; slot++) {
                load += weight[row[slot]] * domains.fraction[copies[row[slot]]];
            }
            peak = Math.max(peak, load);
        }
        return peak;
    }

    /** The best row that it can find, whatever is live. */
    public int[] freshRow() {
        if (!isTied()) {
            return polished(new LoadedRow(domains, weight, Packing.pack(domains, replication()), null), floor.peak());
        }
        Grouping even = bestGrouping(quotas().even(domains));
        int[] row = freshRow(even);
        LoadedRow packed = new LoadedRow(domains, weight, row, null);
        double lowest = packed.peak();
        // Level nodes need not pack best. Uneven counts can level them better, but leave some few spare slots.
        List<Grouping> others = new ArrayList<>();
        Grouping uneven = bestGrouping(quotas());
        if (uneven.peak() < even.peak() - 1e-9) {
            others.add(uneven);
        }
        others.addAll(even.neighbours(domains.domainOf[packed.heaviest()], lowest));
        for (Grouping other : others.subList(0, Math.min(OTHER_GROUPINGS, others.size()))) {
            if (PeakSearch.goodEnough(other.peak(), domains.size) < lowest) {
                int[] otherRow = freshRow(other);
                row = peakOf(otherRow) < lowest ? otherRow : row;
                lowest = peakOf(row);
            }
        }
        return adapted(row);
    }

    /** A fresh row that keeps as much of the live one as its balance allows. */
    public int[] freshRowNear(int[] live) {
        return adapted(Relabelling.matchRanks(domains, freshRow(), live, weight.length));
    }

    /** The valid row nearest to the live one. */
    public int[] mended(int[] live) {
        return isTied()
                ? mended(live, nearestGrouping(live))
                : Repair.mend(domains, weight, live, new int[weight.length]);
    }

    public int[] mended(int[] live, Grouping grouping) {
        return Repair.mend(domains, weight, live, grouping.domainOfExpert(weight.length));
    }

    public Grouping nearestGrouping(int[] live) {
        return Grouping.nearest(domains, quotas(), groupLoads(), live, weight.length / groups);
    }

    /** Mends what a dispatch does to a row that was made for equal shares, or whose ranks were reordered. */
    private int[] adapted(int[] row) {
        return domains.equalShares ? row : polished(new LoadedRow(domains, weight, row, null), floor.peak());
    }

    private int[] freshRow(Grouping grouping) {
        int[] row = new int[domains.slots];
        int[][] members = Placements.slotsByExpert(grouping.domainOfExpert(weight.length), domains.domains());
        for (int domain = 0; domain < members.length; domain++) {
            int[] experts = members[domain];
            RankDomains alone = domains.only(domain);
            double[] part = new double[experts.length];
            Arrays.setAll(part, index -> weight[experts[index]]);
            double mean = Arrays.stream(part).sum() / alone.ranks;
            Arrays.setAll(part, index -> mean > 0 ? part[index] / mean : (double) alone.ranks / part.length);
            int[] packed = new Layer(alone, part, 0).freshRow();
            for (int slot = 0; slot < packed.length; slot++) {
                row[domains.domainStart[domain] * domains.size + slot] = experts[packed[slot]];
            }
        }
        return row;
    }

    /** Worked out on first use, as most re-plans need none. */
    private Replication replication() {
        if (replication == null) {
            replication = new Replication(weight, domains.ranks, domains.slots);
        }
        return replication;
    }

    private static int[] polished(LoadedRow state, double floor) {
        Search search = new PeakSearch(state, floor, ChangeWeights.STEADY);
        int best = state.mark();
        double lowest = state.peak();
        int fruitless = 0;
        while (fruitless++ < Walk.patience(state.domains) && search.advance()) {
            if (state.peak() < lowest) {
                lowest = state.peak();
                best = state.mark();
                fruitless = 0;
            }
        }
        return state.rowAt(best);
    }

    private Grouping bestGrouping(Quotas quotas) {
        return Grouping.best(domains, quotas, groupLoads());
    }

    private Quotas quotas() {
        return Quotas.possible(domains, groups, weight.length / groups);
    }

    private double[] groupLoads() {
        return Grouping.groupLoads(weight, groups);
    }
}
