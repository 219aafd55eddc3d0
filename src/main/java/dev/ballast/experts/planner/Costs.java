package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * What one layer's step and a rearrangement cost on some hardware, in microseconds.
 *
 * @param exchange the unit for which the backend sends a copy of a token
 * @param expertRead reading one expert's weights, which a slot with any pick must do
 * @param expertPick the arithmetic of one pick. A slot costs the larger of its read and its arithmetic
 * @param computeFixed what compute takes beside the busiest rank's slots
 * @param networkToken a copy of a token between nodes, there and back
 * @param linkToken the same within a node
 * @param exchangeFixed what the exchange takes beside the busiest port's traffic
 * @param expertTransfer a rank's receiving one expert of one layer, or null if that is unknown
 * @param stall what any rearrangement takes beside its transfers, or null if that is unknown
 */
public record Costs(
        Exchange exchange,
        double expertRead,
        double expertPick,
        double computeFixed,
        double networkToken,
        double linkToken,
        double exchangeFixed,
        @Nullable Double expertTransfer,
        @Nullable Double stall) {
    /** An hour. */
    private static final double MOST = 3.6e9;

    public Costs {
        if (exchange == null) {
            throw Refusal.invalid("the costs have no exchange; give NONE, PICK, RANK or NODE");
        }
        requireTime("expertRead", expertRead);
        requireTime("expertPick", expertPick);
        requireTime("computeFixed", computeFixed);
        requireTime("networkToken", networkToken);
        requireTime("linkToken", linkToken);
        requireTime("exchangeFixed", exchangeFixed);
        requireTime("expertTransfer", expertTransfer);
        requireTime("stall", stall);
        if (expertRead == 0 && expertPick == 0) {
            throw Refusal.invalid("expertRead and expertPick are both 0, but an expert must take some time");
        }
    }

    /** The work of a slot that gets so many picks in a step. */
    public double work(double picks) {
        return picks > 0 ? Math.max(expertRead, picks * expertPick) : 0;
    }

    /**
     * How long serving waits for a rearrangement, or null if that is unknown. Ranks receive side by side, and layers
     * follow one another.
     */
    public @Nullable Double price(int[][] from, int[][] to, int slotsPerRank) {
        if (expertTransfer == null) {
            return null;
        }
        long transfers = 0;
        for (int layer = 0; layer < to.length; layer++) {
            int most = 0;
            for (int first = 0; first < to[layer].length; first += slotsPerRank) {
                most = Math.max(most, Placements.rankMoves(from[layer], to[layer], first, slotsPerRank));
            }
            transfers += most;
        }
        return transfers == 0 ? 0 : (stall == null ? 0 : stall) + (double) transfers * expertTransfer;
    }

    private static void requireTime(String name, @Nullable Double value) {
        if (value != null && !(value >= 0 && value <= MOST)) {
            throw Refusal.invalid("%s is %s, but must be from 0 to %d microseconds", name, value, (long) MOST);
        }
    }
}
