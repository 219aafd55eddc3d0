package dev.ballast.experts.planner.cost;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.cost.SlotSums.Copy;
import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.layer.Copies;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.Table;
import dev.ballast.experts.planner.search.Objective;
import dev.ballast.experts.planner.workload.Demand;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The time that a layer's step is expected to take, apart from the fixed costs: the busiest rank's work, and the busiest
 * port's {@link Traffic}. Without costs a pick is all that takes time, and the value is in mean rank loads.
 */
public final class ExpectedTime implements Objective {
    /** The scale at which a softplus has the mean excess of a normal variable, in its standard deviations. */
    private static final double SOFTPLUS = 0.58;

    private final RankDomains domains;
    private final Demand demand;
    private final double read;
    private final double pick;
    private final Undoable sums = new Undoable();
    private final Busiest busiest;
    private final SlotSums work;
    private final @Nullable Traffic traffic;
    private double committed;

    public ExpectedTime(PlanRequest request, RankDomains domains, Demand demand) {
        this.domains = domains;
        this.demand = demand;
        Costs costs = request.costs();
        read = costs == null ? 0 : costs.expertRead();
        pick = costs == null ? domains.ranks / demand.total : costs.expertPick();
        double mean = 0;
        double variance = 0;
        for (int expert = 0; expert < demand.mean.length; expert++) {
            double picks = demand.mean[expert];
            double idle = FastMath.exp(-picks);
            mean += Math.max(read * (1 - idle), pick * picks);
            variance += pick * picks < read
                    ? read * read * idle * (1 - idle)
                    : pick * pick * (demand.local[expert] + demand.common[expert]);
        }
        double[] each = new double[domains.ranks];
        Arrays.fill(each, 1);
        busiest = new Busiest(sums, each, domains.ranks, mean / domains.ranks, variance / domains.ranks);
        work = new SlotSums(sums, domains.firstSlots(false), demand.mean.length, this::work, demand.covariance, null);
        traffic = costs != null && Traffic.dependsOnPlacement(costs, domains)
                ? new Traffic(sums, costs, request.picks(), domains, demand)
                : null;
    }

    @Override
    public void start(Row row, @Nullable Table table) {
        sums.clear();
        work.clear();
        if (traffic != null) {
            traffic.clear();
        }
        Copies copies = new Copies(row);
        for (int expert = 0; expert < demand.mean.length; expert++) {
            copies.read(expert);
            if (table != null) {
                table.share(copies);
            }
            place(copies);
            sums.commit();
        }
        if (traffic != null) {
            traffic.finish();
        }
        commit(true);
    }

    @Override
    public double value() {
        return committed;
    }

    @Override
    public double weigh(Change change) {
        place(change.leaving);
        place(change.arriving);
        if (traffic != null) {
            traffic.finish();
        }
        return measure() - committed;
    }

    @Override
    public void commit() {
        commit(false);
    }

    @Override
    public void undo() {
        sums.undo();
        work.undo();
        if (traffic != null) {
            traffic.undo();
        }
    }

    @Override
    public double guess(int slot, int other) {
        return busiest.effect(work.guess(slot, other, busiest, 0, 1))
                + (traffic == null ? 0 : traffic.guess(slot, other));
    }

    @Override
    public double pressure(int rank) {
        return busiest.weight(rank) * busiest.margin + (traffic == null ? 0 : traffic.pressure(rank));
    }

    @Override
    public double typicalChange() {
        return 0.005 * (busiest.margin + (traffic == null ? 0 : traffic.busiest.margin)) / domains.ranks;
    }

    @Override
    public double barrier() {
        return typicalChange() + (traffic == null ? 0 : traffic.barrier());
    }

    private void commit(boolean afresh) {
        busiest.commit(afresh);
        work.commit();
        if (traffic != null) {
            traffic.commit(afresh);
        }
        sums.commit();
        committed = measure();
    }

    private double measure() {
        return busiest.value() + (traffic == null ? 0 : traffic.busiest.value());
    }

    private void place(Copies copies) {
        for (int copy = 0; copy < copies.count; copy++) {
            int slot = copies.slots[copy];
            if (work.set(slot, copies.expert, copies.parts[copy], 0)) {
                int rank = domains.rankOfSlot[slot];
                busiest.set(rank, work.mean(rank), work.variance(rank));
            }
        }
        if (traffic != null && copies.count > 0) {
            traffic.place(copies);
        }
    }

    /** A read if the copy gets any pick, and the arithmetic that goes beyond the read's time. */
    private Copy work(int expert, double share, long lanes) {
        double picks = demand.mean[expert] * share;
        double variance = share * (demand.local[expert] + share * demand.common[expert]);
        double mean = pick * picks;
        double bound = 1;
        double idle = 0;
        if (read > 0) {
            double scale = SOFTPLUS * pick * Math.sqrt(variance) + 1e-9 * read;
            double over = (mean - read) / scale;
            double odds = FastMath.exp(-Math.abs(over));
            bound = (over > 0 ? 1 : odds) / (1 + odds);
            idle = FastMath.exp(-picks);
            // A read adds to the busiest rank more than its mean, but never more than itself.
            double rate = busiest.sharpness * FastMath.LN_2;
            double reads = read + FastMath.log(1 - idle + idle * FastMath.exp(-rate * read)) / rate;
            mean = (picks > 0 ? Math.max(read * (1 - idle), reads) : 0)
                    + scale * (Math.max(0, over) + FastMath.log(1 + odds));
        }
        double slope = pick * bound;
        double own = slope * slope * variance;
        double added = mean + own * busiest.sharpness * FastMath.LN_2 / 2;
        return new Copy(expert, share, lanes, mean, own, slope * share, SlotSums.growth(busiest, added));
    }
}
