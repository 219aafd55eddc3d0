package dev.ballast.experts.planner;

import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Counts the hops of one layer's sampled tokens while a search changes the row. Tokens are bits, 64 to a word. Each node
 * sends a block of the words, and a token's place in its word is its {@link Lanes lane}.
 */
final class Hops {
    private static final int MOST_TOKENS = 16_384;
    /** A change is first judged on so many words, and then on twice as many, until it is clearly bad or all are read. */
    private static final int FIRST_WORDS = 32;
    /** "Clearly" is by so many standard deviations. */
    private static final double DOUBT = 1.5;

    private final Senders senders;
    private final int nodes;
    private final int blockWords;
    private final int words;
    /** The tokens that pick each expert. */
    private final long[][] tokensOf;
    /** The part of the tokens that they are. */
    private final double[] pickedBy;

    private final PickCounts[] picksOn;
    private final Lanes[] lanesOf;
    /** What one token of each node's block adds to the hops of the average token. */
    private final double[] weightOf;

    private final Copies[] sides = new Copies[4];
    private final long[] dealt;
    private final long[] toNode;
    private final int[] reached;
    private final int[] reachedFor;
    private int reachedCount;
    private int round;

    /** The links that the change alters: a sending node, a receiving node, and four masks each. */
    private int[] links = new int[32];

    private long[] masks = new long[64];
    private int linkCount;
    private int flips;
    /** What the change that was weighed last adds to the total. */
    private double added;

    private double total;

    Hops(RankDomains domains, int experts, short[] picked, int picks) {
        senders = domains.senders;
        nodes = senders.onNode.length;
        int tokens = picked.length / picks;
        // A small sample is sent from several nodes, since where a token starts is chance.
        blockWords = Math.max(1, Math.min((tokens + Long.SIZE - 1) / Long.SIZE, MOST_TOKENS / Long.SIZE / nodes));
        words = blockWords * nodes;
        tokensOf = new long[experts][words];
        pickedBy = new double[experts];
        for (short expert : picked) {
            pickedBy[expert] += 1.0 / tokens;
        }
        int[] order = shuffled(tokens);
        for (int bit = 0; bit < words * Long.SIZE; bit++) {
            int token = order[bit % tokens];
            for (int pick = token * picks; pick < (token + 1) * picks; pick++) {
                tokensOf[picked[pick]][bit / Long.SIZE] |= 1L << bit;
            }
        }
        long[] scratch = new long[words];
        picksOn = new PickCounts[nodes];
        Arrays.setAll(picksOn, node -> new PickCounts(picks, scratch));
        lanesOf = new Lanes[nodes];
        weightOf = new double[nodes];
        for (int node = 0, first = 0; node < nodes; first += senders.onNode[node++]) {
            lanesOf[node] = new Lanes(senders, Math.min(first, senders.ranks.length - 1), senders.onNode[node]);
            weightOf[node] = (double) senders.onNode[node] / senders.ranks.length / blockWords / Long.SIZE;
        }
        dealt = new long[domains.ranks + 1];
        toNode = new long[4 * nodes];
        reached = new int[nodes];
        reachedFor = new int[nodes];
    }

    /** Counts from scratch, and follows this state from now on. */
    void start(SearchState state) {
        for (PickCounts counts : picksOn) {
            counts.clear();
        }
        Arrays.setAll(sides, side -> new Copies(state));
        for (int expert = 0; expert < tokensOf.length; expert++) {
            sides[1].read(expert);
            findLinks();
            commit();
        }
        total = 0;
        for (int source = 0; source < nodes; source++) {
            for (PickCounts counts : picksOn) {
                total += weightOf[source] * counts.reached(source * blockWords, (source + 1) * blockWords);
            }
        }
    }

    /** The hops of the average token. */
    double total() {
        return total;
    }

    /** The part of the tokens that pick one of the change's experts. */
    double tokensWith(Change change) {
        return pickedBy[change.leaving.expert] + pickedBy[change.arriving.expert];
    }

    /** What the change adds to {@link #total}, or infinity if that is clearly more than {@code allowed}. */
    double weigh(Change change, double allowed) {
        sides[0].read(change.leaving.expert);
        sides[1] = change.leaving;
        sides[2].read(change.arriving.expert);
        sides[3] = change.arriving;
        findLinks();
        flips = 0;
        added = 0;
        int end = Math.max(1, FIRST_WORDS / nodes);
        for (int first = 0; first < blockWords && linkCount > 0; first = end, end *= 2) {
            end = end + end / 2 > blockWords ? blockWords : end;
            for (int link = 0; link < linkCount; link++) {
                added += weightOf[links[2 * link]] * count(link, first, end);
            }
            double read = (double) end / blockWords;
            double doubt = DOUBT * Math.sqrt((flips + 1) * (1 - read)) / words / Long.SIZE;
            if (added - doubt > allowed * read) {
                return Double.POSITIVE_INFINITY;
            }
        }
        return added;
    }

    /** Makes the change that was weighed last. */
    void commit() {
        total += added;
        long[] one = tokensOf[sides[1].expert];
        long[] two = tokensOf[sides[3].expert];
        for (int link = 0; link < linkCount; link++) {
            int first = links[2 * link] * blockWords;
            PickCounts counts = picksOn[links[2 * link + 1]];
            int at = 4 * link;
            if ((masks[at + 1] | masks[at + 2]) != 0) {
                counts.move(one, masks[at + 1], two, masks[at + 2], first, first + blockWords);
            }
            if ((masks[at + 3] | masks[at]) != 0) {
                counts.move(two, masks[at + 3], one, masks[at], first, first + blockWords);
            }
        }
    }

    private void findLinks() {
        linkCount = 0;
        if (sides[0].count == 1 && sides[1].count == 1 && sides[2].count == 1 && sides[3].count == 1) {
            findLinksOfOnlyCopies();
            return;
        }
        reachedCount = 0;
        round++;
        for (Copies side : sides) {
            for (int copy = 0; copy < side.count; copy++) {
                int node = senders.nodeOf[side.holders[copy]];
                if (reachedFor[node] != round) {
                    reachedFor[node] = round;
                    reached[reachedCount++] = node;
                }
            }
        }
        for (int source = 0; source < nodes; source++) {
            if (senders.onNode[source] > 0) {
                findLinksFrom(source);
            }
        }
    }

    /** Most changes swap two experts that have one copy each, and then the dispatch has no say. */
    private void findLinksOfOnlyCopies() {
        int from = senders.nodeOf[sides[0].holders[0]];
        int to = senders.nodeOf[sides[1].holders[0]];
        for (int source = 0; source < nodes && from != to; source++) {
            addLink(source, from, Lanes.ALL, 0, 0, Lanes.ALL);
            addLink(source, to, 0, Lanes.ALL, Lanes.ALL, 0);
        }
    }

    private void findLinksFrom(int source) {
        for (int side = 0; side < 4; side++) {
            Copies copies = sides[side];
            if (copies.count > 0) {
                lanesOf[source].deal(copies, dealt);
            }
            for (int copy = 0; copy < copies.count; copy++) {
                toNode[4 * senders.nodeOf[copies.holders[copy]] + side] |= dealt[copy];
            }
        }
        for (int index = 0; index < reachedCount; index++) {
            int node = reached[index];
            int at = 4 * node;
            long oneBefore = toNode[at];
            long oneAfter = toNode[at + 1];
            long twoBefore = toNode[at + 2];
            long twoAfter = toNode[at + 3];
            addLink(
                    source,
                    node,
                    oneBefore & ~oneAfter,
                    oneAfter & ~oneBefore,
                    twoBefore & ~twoAfter,
                    twoAfter & ~twoBefore);
            toNode[at] = toNode[at + 1] = toNode[at + 2] = toNode[at + 3] = 0;
        }
    }

    /** The masks are the lanes of each expert that the change takes off the node, and those that it brings there. */
    private void addLink(int source, int node, long oneOff, long oneOn, long twoOff, long twoOn) {
        if (node == source || senders.onNode[source] == 0 || (oneOff | oneOn | twoOff | twoOn) == 0) {
            return;
        }
        if (2 * linkCount == links.length) {
            links = Arrays.copyOf(links, 2 * links.length);
            masks = Arrays.copyOf(masks, 2 * masks.length);
        }
        links[2 * linkCount] = source;
        links[2 * linkCount + 1] = node;
        masks[4 * linkCount] = oneOff;
        masks[4 * linkCount + 1] = oneOn;
        masks[4 * linkCount + 2] = twoOff;
        masks[4 * linkCount + 3] = twoOn;
        linkCount++;
    }

    /** The tokens that would newly reach the link's node, less those that no longer would. */
    private int count(int link, int first, int end) {
        long[] one = tokensOf[sides[1].expert];
        long[] two = tokensOf[sides[3].expert];
        PickCounts counts = picksOn[links[2 * link + 1]];
        long[] odd = counts.odd;
        long[] several = counts.several;
        long oneOff = masks[4 * link];
        long oneOn = masks[4 * link + 1];
        long twoOff = masks[4 * link + 2];
        long twoOn = masks[4 * link + 3];
        int start = links[2 * link] * blockWords;
        int gained = 0;
        int lost = 0;
        // A token with several picks on the node keeps one there, unless it has just two and both leave.
        for (int word = start + first; word < start + end; word++) {
            long on = (one[word] & oneOn) | (two[word] & twoOn);
            long off = (one[word] & oneOff) | (two[word] & twoOff);
            gained += Long.bitCount(on & ~(several[word] | odd[word]));
            lost += Long.bitCount(off & ~(several[word] | on));
        }
        for (int word = start + first; (oneOff & twoOff) != 0 && word < start + end; word++) {
            lost += Long.bitCount(one[word] & two[word] & oneOff & twoOff & counts.exactlyTwo(word));
        }
        flips += gained + lost;
        return gained - lost;
    }

    private static int[] shuffled(int count) {
        SplittableRandom random = new SplittableRandom(0);
        int[] order = new int[count];
        for (int index = 0; index < count; index++) {
            int other = random.nextInt(index + 1);
            order[index] = order[other];
            order[other] = index;
        }
        return order;
    }
}
