package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import java.util.Arrays;
import java.util.List;

/**
 * What a placement costs step by step. It is a model: it leaves out overlap, and the time to read weights.
 *
 * @param stepBalance the sum over steps and layers of the mean picks of a rank, over the sum of the largest
 * @param hops how many other nodes a token reaches in a layer, on average
 * @param stepCost the busiest rank's picks and a rank's part of the hops, over the picks of a perfectly even step
 */
public record StepCost(double stepBalance, double hops, double stepCost) {
    /** A hop's time in picks, unless another is given. It is 3 to 6 for today's models on 50 GB/s links. */
    public static final double HOP_COST = 4;

    /**
     * Sends each token as the engine would. A step's tokens are dealt in equal runs to the ranks that hold experts.
     * Tokens after the last whole step are left out.
     */
    public static StepCost of(Shape shape, int[][] placement, Dispatch dispatch, Routing routing, double hopCost) {
        Placements.requireWholeRanks(shape, placement);
        routing.requireFits(shape);
        requireHopCost(hopCost);
        int steps = routing.tokens() / routing.stepTokens();
        double tokens = (double) steps * routing.stepTokens();
        double even = 0;
        double peaks = 0;
        double hops = 0;
        double network = 0;
        for (int layer = 0; layer < placement.length; layer++) {
            Traffic traffic = new Traffic(shape, placement[layer], dispatch, routing, layer);
            for (int step = 0; step < steps; step++) {
                peaks += traffic.send(step);
            }
            even += tokens * routing.picks() / traffic.senders.ranks.length;
            hops += traffic.hops;
            network += hopCost * traffic.hops / traffic.senders.ranks.length;
        }
        return new StepCost(Placements.ratio(even, peaks), hops / tokens / placement.length, (peaks + network) / even);
    }

    /** From each step's counts. They do not show which experts share a token, so hops are left out, as 0. */
    public static StepCost ofSteps(Shape shape, int[][] placement, Dispatch dispatch, List<long[][]> steps) {
        Placements.requireWholeRanks(shape, placement);
        steps.forEach(step -> PlanRequest.requireLoads(shape, step));
        double balance = Shares.balance(shape, placement, dispatch, steps);
        return new StepCost(balance, 0, 1 / balance);
    }

    static void requireHopCost(double hopCost) {
        if (!(hopCost >= 0 && hopCost <= 1000)) {
            throw Refusal.invalid("the hop cost is %s picks, but must be from 0 to 1000", hopCost);
        }
    }

    /** One layer's tokens on their way to the copies. */
    private static final class Traffic {
        final Senders senders;
        double hops;

        private final int[][] holders;
        private final short[] picked;
        private final int picks;
        private final int batch;
        private final int[] load;
        /** The token that reached each node last. */
        private final int[] lastToken;

        Traffic(Shape shape, int[] row, Dispatch dispatch, Routing routing, int layer) {
            senders = Senders.of(shape, dispatch, row);
            holders = Senders.holders(shape, row);
            picked = routing.ofLayer(layer);
            picks = routing.picks();
            batch = routing.stepTokens();
            load = new int[senders.nodeOf.length];
            lastToken = new int[senders.onNode.length];
            Arrays.fill(lastToken, -1);
            for (short expert : picked) {
                if (holders[expert].length == 0) {
                    throw Refusal.invalid("layer %d has no copy of expert %d; every expert needs one", layer, expert);
                }
            }
        }

        /** Returns the picks of the busiest rank. */
        int send(int step) {
            Arrays.fill(load, 0);
            int peak = 0;
            int stepHops = 0;
            for (int index = 0; index < batch; index++) {
                int token = step * batch + index;
                int sender = senders.ranks[(int) ((long) index * senders.ranks.length / batch)];
                lastToken[senders.nodeOf[sender]] = token;
                for (int pick = token * picks; pick < (token + 1) * picks; pick++) {
                    int[] copies = holders[picked[pick]];
                    int copy = senders.choice(sender, copies, copies.length);
                    int rank = copies[copy == Senders.FREE ? index % copies.length : copy];
                    peak = Math.max(peak, ++load[rank]);
                    stepHops += lastToken[senders.nodeOf[rank]] == token ? 0 : 1;
                    lastToken[senders.nodeOf[rank]] = token;
                }
            }
            hops += stepHops;
            return peak;
        }
    }
}
