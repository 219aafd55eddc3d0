package dev.ballast.experts.planner.search;
import dev.ballast.experts.planner.layer.Change;
import dev.ballast.experts.planner.layer.RankDomains;
import dev.ballast.experts.planner.balance.LoadedRow;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.layer.Row;
import dev.ballast.experts.planner.budget.Candidates;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Lowers one layer's {@link StepObjective}, with a price for each move, by random swaps and reassignments. It also takes
 * changes that lose, ever less as it cools: experts that share tokens can only change nodes one after another, and the
 * first of them loses.
 */
public final class Annealing {
    private static final int STAGES = 48;
    /** Draws from the exponential distribution, by which a change may lose so many times the temperature. */
    private static final double[] LUCK = new double[1024];

    static {
        Arrays.setAll(LUCK, index -> -StrictMath.log((index + 0.5) / LUCK.length));
    }

    private final StepObjective objective;
    private final LoadedRow state;
    private final RankDomains domains;
    private final Change change;
    private final @Nullable Candidates candidates;
    private final SplittableRandom random = new SplittableRandom(0);

    /** The rows that it passes are added to {@code candidates}. Without them it counts no moves. */
    public Annealing(StepObjective objective, LoadedRow state, @Nullable Candidates candidates) {
        this.objective = objective;
        this.state = state;
        this.candidates = candidates;
        domains = state.domains;
        change = new Change(state);
        objective.start(state);
        note();
    }

    /** Hot enough for the row to forget where it started: in scale with what one change does to hops and to the peak. */
    public static double melting(StepObjective objective) {
        return 0.06 * objective.hopPrice * objective.picks / objective.target.weight.length + 5 * freezing(objective);
    }

    private static double freezing(StepObjective objective) {
        return 0.005 * objective.peak.margin / objective.target.domains.ranks;
    }

    /** Cools from this temperature, slowly at first, until no change that loses is taken. */
    public void cool(double hot, double price, long tries) {
        double cold = Math.min(hot, freezing(objective) + price / 10);
        for (int stage = 0; stage < STAGES; stage++) {
            double along = stage / (STAGES - 1.0);
            run(hot * StrictMath.pow(cold / hot, along * Math.sqrt(along)), price, tries / STAGES);
            
        }
        run(0, price, tries / STAGES);
    }

    /** Lowers the price, so that the moves which buy most come first, until it is the least or has bought enough. */
    public void discount(double highest, double least, int enough, long tries) {
        for (int stage = 0; stage < STAGES && state.moves() <= enough; stage++) {
            run(0, highest * StrictMath.pow(least / highest, stage / (STAGES - 1.0)), tries / STAGES);
        }
    }

    private void run(double temperature, double price, long tries) {
        for (long tried = 0; tried < tries; tried++) {
            if (propose()) {
                double allowed = temperature * LUCK[below(LUCK.length)] - price * addedMoves();
                if (objective.accept(change, allowed - 1e-12)) {
                    note();
                }
            }
        }
    }

    private void note() {
        if (candidates != null) {
            candidates.add(state, objective.value());
        }
    }

    private int addedMoves() {
        if (!state.countsMoves()) {
            return 0;
        }
        int moves = state.movesAdded(change.slot, change.arriving.expert);
        return change.other == Row.NONE ? moves : moves + state.movesAdded(change.other, change.leaving.expert);
    }

    /** Returns whether the change that it drew is allowed. */
    private boolean propose() {
        boolean refilled = state.moves() > 0 && below(3) == 0;
        int slot = refilled ? state.refilled.get(below(state.moves())) : anySlot();
        int rank = domains.rankOfSlot[slot];
        int other;
        if (refilled && below(4) == 0) {
            // Chance alone would seldom take a move back.
            int former = state.formerExpertOn(rank, below(domains.size));
            other = former == Placements.EMPTY ? slot : state.firstSlot[former];
        } else if (below(4) == 0) {
            other = slotIn(domains.nodeStart[rank], domains.nodeEnd[rank]);
        } else {
            int domain = domains.domainOf[rank];
            other = slotIn(domains.domainStart[domain], domains.domainStart[domain + 1]);
        }
        if (domains.domainOf[domains.rankOfSlot[other]] != domains.domainOf[rank]) {
            return false;
        }
        boolean reassigns = below(8) < 3;
        if (reassigns && state.copies[state.expertAt[slot]] > 1) {
            return reassign(slot, state.expertAt[other]);
        }
        if (reassigns && state.copies[state.expertAt[other]] > 1) {
            return reassign(other, state.expertAt[slot]);
        }
        if (!state.canSwap(slot, other)) {
            return false;
        }
        change.swap(slot, other);
        return true;
    }

    private boolean reassign(int slot, int expert) {
        if (state.holds(domains.rankOfSlot[slot], expert)) {
            return false;
        }
        change.reassign(slot, expert);
        return true;
    }

    /** Where moves have a price, few changes pay, and those mostly relieve a high rank. */
    private int anySlot() {
        int rank = below(domains.ranks);
        for (int rival = state.countsMoves() ? below(4) : 0; rival > 0; rival--) {
            int other = below(domains.ranks);
            rank = objective.peak.higher(rank, other);
        }
        return slotIn(rank, rank + 1);
    }

    private int slotIn(int firstRank, int endRank) {
        return firstRank * domains.size + below((endRank - firstRank) * domains.size);
    }

    /** Without the division of {@code nextInt(bound)}, which would be much of a try's time. */
    private int below(int bound) {
        return (int) ((Integer.toUnsignedLong(random.nextInt()) * bound) >>> Integer.SIZE);
    }
}
