package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;

/**
 * A model and the ranks that serve it. Slots and ranks are numbered rank by rank and node by node.
 *
 * @param slots the slots of one layer, over all ranks
 * @param groups how many groups of consecutive experts are each tied to one node, or 0 for none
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
        if (groups > 0) {
            requireGroupsFit(experts, ranks, slots, nodes, groups);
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

    /** Whether groups restrict where an expert may live. On one node they do not. */
    public boolean tied() {
        return groups > 0 && nodes > 1;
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
            throw Refusal.invalid(
                    "%d slots do not divide among %d ranks; %d would", slots, ranks, roundUp(slots, ranks));
        }
    }

    private static void requireGroupsFit(int experts, int ranks, int slots, int nodes, int groups) {
        if (experts % groups != 0) {
            throw Refusal.invalid(
                    "%d experts do not divide into %d groups; %d groups would do",
                    experts, groups, divisorBelow(experts, groups));
        }
        if (groups < nodes) {
            throw Refusal.invalid(
                    "%s would leave some of the %d nodes empty; leave out the groups, or use at most %s",
                    Words.count(groups, "group"), nodes, Words.count(groups, "node"));
        }
        int groupSize = experts / groups;
        int onFullestNode = roundUp(groups, nodes) / nodes * groupSize;
        if (onFullestNode > slots / nodes) {
            throw Refusal.invalid(
                    "%d groups on %d nodes put %d experts on a node of %d slots; %d slots would hold them",
                    groups, nodes, onFullestNode, slots / nodes, roundUp(onFullestNode * nodes, ranks));
        }
        int onEmptiestNode = groups / nodes * groupSize;
        if (onEmptiestNode < slots / ranks) {
            throw Refusal.invalid(
                    "%d groups on %d nodes leave a node only %s for ranks of %d slots; at most %d slots fit",
                    groups, nodes, Words.count(onEmptiestNode, "expert"), slots / ranks, onEmptiestNode * ranks);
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
