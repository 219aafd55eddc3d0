package dev.ballast.experts.planner.start;

import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.layer.RankDomains;
import java.util.Arrays;

/** Reorders a row in ways that leave its balance as it is, so that it differs less from the live one. */
public final class Relabelling {
    private static final int BLOCK_BITS = 16;
    private static final int BLOCK_MASK = (1 << BLOCK_BITS) - 1;

    private Relabelling() {}

    /** Exchanges whole domains of one size, and then whole ranks within a domain. */
    public static int[] matchRanks(RankDomains domains, int[] row, int[] live, int experts) {
        int[][] liveSlots = Placements.slotsByExpert(live, experts);
        int[] matched = row;
        if (domains.domains() > 1) {
            int[] sizes = new int[domains.domains()];
            Arrays.setAll(sizes, domains::ranksIn);
            matched = match(domains, row, liveSlots, domains.domainStart, sizes);
        }
        int[] everyRank = new int[domains.ranks + 1];
        Arrays.setAll(everyRank, rank -> rank);
        return match(domains, matched, liveSlots, everyRank, domains.domainOf);
    }

    /** Puts each expert that stays on its rank back in its slot. It changes {@code row}. */
    public static void keepSlots(int[] row, int[] live, int size) {
        for (int first = 0; first < row.length; first += size) {
            for (int slot = first; slot < first + size; slot++) {
                if (row[slot] == live[slot]) {
                    continue;
                }
                for (int other = first; other < first + size; other++) {
                    if (row[other] == live[slot] && row[other] != live[other]) {
                        row[other] = row[slot];
                        row[slot] = live[slot];
                        break;
                    }
                }
            }
        }
    }

    /** Pairs blocks of ranks with live blocks of the same kind, those with the most experts in common first. */
    private static int[] match(RankDomains domains, int[] row, int[][] liveSlots, int[] blockStart, int[] kind) {
        int[] target = new int[kind.length];
        Arrays.fill(target, -1);
        boolean[] taken = new boolean[kind.length];
        for (long pair : pairsByOverlap(domains, row, liveSlots, blockStart)) {
            int block = (int) (pair >> BLOCK_BITS) & BLOCK_MASK;
            int liveBlock = (int) pair & BLOCK_MASK;
            if (target[block] < 0 && !taken[liveBlock] && kind[block] == kind[liveBlock]) {
                target[block] = liveBlock;
                taken[liveBlock] = true;
            }
        }
        int[] matched = new int[row.length];
        for (int block = 0; block < kind.length; block++) {
            for (int liveBlock = 0; target[block] < 0; liveBlock++) {
                if (!taken[liveBlock] && kind[block] == kind[liveBlock]) {
                    target[block] = liveBlock;
                    taken[liveBlock] = true;
                }
            }
            int size = domains.size;
            int length = (blockStart[block + 1] - blockStart[block]) * size;
            System.arraycopy(row, blockStart[block] * size, matched, blockStart[target[block]] * size, length);
        }
        return matched;
    }

    /** Each is minus the overlap, the block and the live block, packed so that they sort in that order. */
    private static long[] pairsByOverlap(RankDomains domains, int[] row, int[][] liveSlots, int[] blockStart) {
        int blocks = blockStart.length - 1;
        int[] blockOfRank = new int[domains.ranks];
        for (int block = 0; block < blocks; block++) {
            Arrays.fill(blockOfRank, blockStart[block], blockStart[block + 1], block);
        }
        long[] pairs = new long[row.length];
        int count = 0;
        int[] overlap = new int[blocks];
        int[] met = new int[blocks];
        for (int block = 0; block < blocks; block++) {
            int metCount = 0;
            for (int slot = blockStart[block] * domains.size; slot < blockStart[block + 1] * domains.size; slot++) {
                for (int liveSlot : liveSlots[row[slot]]) {
                    int liveBlock = blockOfRank[domains.rankOfSlot[liveSlot]];
                    if (overlap[liveBlock]++ == 0) {
                        met[metCount++] = liveBlock;
                    }
                }
            }
            if (count + metCount > pairs.length) {
                pairs = Arrays.copyOf(pairs, 2 * (count + metCount));
            }
            for (int index = 0; index < metCount; index++) {
                pairs[count++] = ((long) -overlap[met[index]] << 32) | ((long) block << BLOCK_BITS) | met[index];
                overlap[met[index]] = 0;
            }
        }
        Arrays.sort(pairs, 0, count);
        return Arrays.copyOf(pairs, count);
    }
}
