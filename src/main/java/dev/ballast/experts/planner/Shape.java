package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import org.jspecify.annotations.Nullable;

/**
 * A model and the ranks that serve it. Slots and ranks are numbered rank by rank and node by node.
 *
 * @param slots the slots of one layer, over all ranks
 * @param groups how many groups of consecutive experts are each tied to one node, or 0 for none. Ties that the
 *     nodes cannot hold are loosened, and a plan's notes say so
 */
public record Shape(int layers, int experts, int ranks, int slots, int nodes, int groups) {
    public static final int MAX_LAYERS = 1024;
    public static final int MAX_EXPERTS = 8192;
    public static final int MAX_RANKS = 2048;
    public static final int MAX_SLOTS = 16_384;
    /** The most slots over all layers. */
    public static final int MAX_TOTAL_SLOTS = 1 << 20;

    public Shape {
        requireWithin("layers", layers, 1, MAX_LAYERS);
        requireWithin("experts", experts, 1, MAX_EXPERTS);
        requireWithin("ranks", ranks, 1, MAX_RANKS);
        requireWithin("slots", slots, 1, MAX_SLOTS);
        requireWithin("nodes", nodes, 1, ranks);
        requireWithin("groups", groups, 0, experts);
        if (layers * slots > MAX_TOTAL_SLOTS) {
            throw Refusal.invalid(
                    "%d layers of %d slots are %d slots; the limit is %d",
                    layers, slots, layers * slots, MAX_TOTAL_SLOTS);
        }
        requireSlotsFit(experts, ranks, slots);
        if (ranks % nodes != 0) {
            throw Refusal.invalid(
                    "%d ranks do not divide among %d nodes; %d nodes would do",
                    ranks, nodes, divisorBelow(ranks, nodes));
        }
    }

    public int slotsPerRank() {
        return slots / ranks;
    }

    public int ranksPerNode() {
        return ranks / nodes;
    }

    public int nodeOf(int rank) {
        return rank / ranksPerNode();
    }

    /** Whether groups restrict where an expert may live. They do not on one node, or where the nodes cannot hold them. */
    public boolean tied() {
        return groups > 0 && nodes > 1 && obstacleToTies() == null;
    }

    /** Why each of the groups cannot stay on one node, or null if it can. */
    @Nullable
    String obstacleToTies() {
        if (experts % groups != 0) {
            return experts + " experts do not divide into " + groups + " groups";
        }
        if (groups < nodes) {
            return Words.count(groups, "group") + " would leave some of the " + nodes + " nodes empty";
        }
        int groupSize = experts / groups;
        int onFullestNode = roundUp(groups, nodes) / nodes * groupSize;
        if (onFullestNode > slots / nodes) {
            return "the ties would put " + onFullestNode + " experts on a node of " + slots / nodes + " slots";
        }
        int onEmptiestNode = groups / nodes * groupSize;
        if (onEmptiestNode < slotsPerRank()) {
            return "the ties would leave a node only " + Words.count(onEmptiestNode, "expert") + " for ranks of "
                    + slotsPerRank() + " slots";
        }
        return null;
    }

    private static void requireWithin(String name, int value, int least, int most) {
        if (value < least || value > most) {
            throw Refusal.invalid("%s is %d, but must be from %d to %d", name, value, least, most);
        }
    }

    private static void requireSlotsFit(int experts, int ranks, int slots) {
        if (slots < experts) {
            throw Refusal.invalid(
                    "%d slots cannot hold %d experts; %d would on %s",
                    slots, experts, roundUp(experts, ranks), Words.count(ranks, "rank"));
        }
        if (slots > experts * ranks) {
            throw Refusal.invalid(
                    "%d slots on %s would put one of the %d experts twice on a rank; at most %d fit",
                    slots, Words.count(ranks, "rank"), experts, experts * ranks);
        }
        if (slots % ranks != 0) {
            int above = roundUp(slots, ranks);
            String below = above - ranks >= experts ? (above - ranks) + " or " : "";
            throw Refusal.invalid("%d slots do not divide among %d ranks; %s%d would", slots, ranks, below, above);
        }
    }

    private static int roundUp(int value, int multiple) {
        return (value + multiple - 1) / multiple * multiple;
    }

    private static int divisorBelow(int whole, int limit) {
        int divisor = limit;
        while (whole % divisor != 0) {
            divisor--;
        }
        return divisor;
    }
}
