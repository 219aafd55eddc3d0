package dev.ballast.experts.planner.search;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.budget.Candidates;
import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.layer.Table;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Lowers an {@link Objective}, with a price for each move. It tries swaps, reassignments of spare slots and changes to the
 * table, mostly on the ranks that matter most. While it is warm it also accepts changes that lose a little.
 */
public final class Annealing {
    private static final int STAGES = 32;
    /** Of 16 tries, so many change the table, and so many reassign a spare slot. The others swap. */
    private static final int REDIRECTS = 2;

    private static final int REASSIGNMENTS = 4;
    /** How many partners for a swap are guessed at, before the best is weighed. */
    private static final int PARTNERS = 8;
    /** One swap in so many is weighed even if it looks hopeless, since a guess misses what a dispatch does. */
    private static final int UNFILTERED = 4;
    /** Draws from the exponential distribution: a change may lose so many times the temperature. */
    private static final double[] THRESHOLDS = new double[1024];

    static {
        Arrays.setAll(THRESHOLDS, index -> -StrictMath.log((index + 0.5) / THRESHOLDS.length));
    }

    public final Row row;
    public final @Nullable Table table;
    private final Objective objective;
    private final RankDomains domains;
    private final Change change;
    private final @Nullable Candidates candidates;
    private final SplittableRandom random = new SplittableRandom(0);
    private final double typicalChange;
    private final int partners;
    private double value;

    /** The rows that it passes are added to {@code candidates}, if there are any. */
    public Annealing(Objective objective, Row row, @Nullable Table table, @Nullable Candidates candidates) {
        this.objective = objective;
        this.row = row;
        this.table = table;
        this.candidates = candidates;
        domains = row.domains;
        change = new Change(row);
        typicalChange = objective.typicalChange();
        // Where experts seek company, few partners suit, and weighing one is dear.
        partners = objective.barrier() > typicalChange
                ? Math.max(PARTNERS, Math.min(2 * PARTNERS, domains.slots / 8))
                : PARTNERS;
        objective.start(row, table);
        note();
    }

    /** The objective's value for the present row and table. */
    public double value() {
        return value;
    }

    /** Cools from this temperature, slowly at first, until no change that loses is taken. */
    public void cool(double hot, double price, long tries) {
        double cold = Math.min(hot, typicalChange + price / 10);
        for (int stage = 0; stage < STAGES - 2; stage++) {
            double along = stage / (STAGES - 3.0);
            run(hot > 0 ? hot * StrictMath.pow(cold / hot, along * Math.sqrt(along)) : 0, price, tries / STAGES);
        }
        run(0, price, 2 * tries / STAGES);
    }

    /** Lowers the price, so that the moves which buy most come first, until it is the least or has bought enough. */
    public void discount(double highest, double least, int enough, long tries) {
        for (int stage = 0; stage < STAGES && row.moves() <= enough; stage++) {
            run(0, highest * StrictMath.pow(least / highest, stage / (STAGES - 1.0)), tries / STAGES);
        }
    }

    /** Changes only the table, which moves no weight. */
    public void redirect(long tries) {
        for (long tried = 0; table != null && domains.slots > row.copies.length && tried < tries; tried++) {
            if (proposeRedirect(table)) {
                weigh(-typicalChange / 10);
            }
        }
    }

    private void run(double temperature, double price, long tries) {
        for (long tried = 0; tried < tries; tried++) {
            double allowed = temperature * THRESHOLDS[below(THRESHOLDS.length)] - 1e-10;
            if (propose(allowed, price)) {
                weigh(allowed - price * change.movesAdded());
            }
        }
    }

    private void weigh(double allowed) {
        if (!(objective.weigh(change) < allowed)) {
            objective.undo();
            return;
        }
        objective.commit();
        change.apply();
        if (table != null) {
            table.apply(change);
        }
        note();
    }

    private void note() {
        value = objective.value();
        if (candidates != null) {
            candidates.add(row, value);
        }
    }

    /** Fills the change, or returns false if what it drew is not allowed. */
    private boolean propose(double allowed, double price) {
        int kind = below(16);
        if (table != null && kind < REDIRECTS) {
            return proposeRedirect(table);
        }
        int slot = row.moves() > 0 && below(3) == 0 ? row.refilled.get(below(row.moves())) : pressedSlot();
        boolean reassigns = kind >= 16 - REASSIGNMENTS && domains.slots > row.copies.length;
        boolean drawn = reassigns ? proposeReassignment(slot) : proposeSwap(slot, allowed, price);
        if (drawn && table != null) {
            table.follow(change);
        }
        return drawn;
    }

    /** With the partner that looks best of a few, unless even that one looks hopeless. */
    private boolean proposeSwap(int slot, double allowed, double price) {
        int rank = domains.rankOfSlot[slot];
        boolean takesBack = row.refillCost[slot] == 0 && below(4) == 0;
        int best = takesBack ? formerSlot(rank) : Row.NONE;
        double lowest = below(UNFILTERED) == 0
                ? Double.POSITIVE_INFINITY
                : allowed + 2 * typicalChange - price * row.refillCost[slot];
        boolean nearby = below(4) == 0;
        int first = (nearby ? domains.nodeStart[rank] : domains.domainStart[domains.domainOf[rank]]) * domains.size;
        int end = (nearby ? domains.nodeEnd[rank] : domains.domainStart[domains.domainOf[rank] + 1]) * domains.size;
        for (int left = takesBack ? 0 : partners; left > 0; left--) {
            int other = first + below(end - first);
            double guess = objective.guess(slot, other) + price * row.refillCost[other];
            if (guess < lowest && domains.rankOfSlot[other] != rank) {
                lowest = guess;
                best = other;
            }
        }
        if (best == Row.NONE
                || domains.domainOf[domains.rankOfSlot[best]] != domains.domainOf[rank]
                || !row.canSwap(slot, best)) {
            return false;
        }
        change.swap(slot, best);
        return true;
    }

    /** Either this slot's expert gets another copy, or the slot goes to another expert. */
    private boolean proposeReassignment(int slot) {
        int rank = domains.rankOfSlot[slot];
        boolean evicts = row.copies[row.expertAt[slot]] > 1 && below(2) == 0;
        int spare = evicts ? slot : spareAround(rank);
        int source = !evicts ? slot : row.refillCost[slot] == 0 && below(2) == 0 ? formerSlot(rank) : slotAround(rank);
        if (spare == Row.NONE
                || source == Row.NONE
                || domains.domainOf[domains.rankOfSlot[source]] != domains.domainOf[rank]
                || row.holds(domains.rankOfSlot[spare], row.expertAt[source])) {
            return false;
        }
        change.reassign(spare, row.expertAt[source]);
        return true;
    }

    private boolean proposeRedirect(Table present) {
        int slot = spareAround(below(domains.ranks));
        if (slot == Row.NONE) {
            return false;
        }
        int expert = row.expertAt[slot];
        int sender = domains.originalRank[below(domains.ranks)];
        present.redirect(change, expert, sender, below(row.copies[expert] - 1), Math.max(0, below(5) - 2));
        return true;
    }

    /** A slot of an expert that the rank once held. Chance alone would seldom take a move back. */
    private int formerSlot(int rank) {
        for (int index = 0, first = below(domains.size); index < domains.size; index++) {
            int former = row.formerExpertOn(rank, (first + index) % domains.size);
            if (former != Placements.EMPTY && !row.holds(rank, former)) {
                return row.firstSlot[former];
            }
        }
        return Row.NONE;
    }

    private int pressedSlot() {
        int rank = below(domains.ranks);
        double pressure = objective.pressure(rank);
        for (int rivals = (1 << below(4)) - 1; rivals > 0; rivals--) {
            int rival = below(domains.ranks);
            double other = objective.pressure(rival);
            if (other > pressure) {
                rank = rival;
                pressure = other;
            }
        }
        return slotIn(rank, rank + 1);
    }

    private int spareAround(int rank) {
        for (int draws = 0; draws < 16; draws++) {
            int slot = slotAround(rank);
            if (row.copies[row.expertAt[slot]] > 1) {
                return slot;
            }
        }
        return Row.NONE;
    }

    private int slotAround(int rank) {
        return slotIn(domains.domainStart[domains.domainOf[rank]], domains.domainStart[domains.domainOf[rank] + 1]);
    }

    private int slotIn(int firstRank, int endRank) {
        return firstRank * domains.size + below((endRank - firstRank) * domains.size);
    }

    /** Without the division of {@code nextInt(bound)}, which would be much of a try's time. */
    private int below(int bound) {
        return (int) ((Integer.toUnsignedLong(random.nextInt()) * bound) >>> Integer.SIZE);
    }
}
