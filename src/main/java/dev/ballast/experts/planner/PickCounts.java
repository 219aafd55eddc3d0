package dev.ballast.experts.planner;

import java.util.Arrays;

/**
 * How many picks of each sampled token go to one node. Tokens are bits, 64 to a word, and each binary digit of the
 * counts has an array of its own. The loops are short and plain so that the compiler turns them into vector code.
 */
final class PickCounts {
    /** The tokens with an odd number of picks here, and those with two or more. */
    final long[] odd;

    final long[] several;

    private final long[][] higherDigits;
    private final long[] carry;

    /** The counts of all nodes can share one {@code scratch}, which has a place for each word. */
    PickCounts(int picks, long[] scratch) {
        int digits = Math.max(2, Integer.SIZE - Integer.numberOfLeadingZeros(picks));
        odd = new long[scratch.length];
        several = new long[scratch.length];
        higherDigits = new long[digits - 1][scratch.length];
        carry = scratch;
    }

    void clear() {
        Arrays.fill(odd, 0);
        Arrays.fill(several, 0);
        for (long[] digit : higherDigits) {
            Arrays.fill(digit, 0);
        }
    }

    long exactlyTwo(int word) {
        long more = odd[word];
        for (int digit = 1; digit < higherDigits.length; digit++) {
            more |= higherDigits[digit][word];
        }
        return several[word] & ~more;
    }

    int reached(int first, int end) {
        int tokens = 0;
        for (int word = first; word < end; word++) {
            tokens += Long.bitCount(odd[word] | several[word]);
        }
        return tokens;
    }

    /** Adds a pick to the tokens of one expert and takes one from those of another, each in the given lanes. */
    void move(long[] arriving, long on, long[] leaving, long off, int first, int end) {
        long[] lowest = odd;
        long[] carried = carry;
        for (int word = first; word < end; word++) {
            long down = leaving[word] & off;
            long changed = (arriving[word] & on) ^ down;
            long before = lowest[word];
            lowest[word] = before ^ changed;
            carried[word] = changed & (before ^ down);
        }
        for (int digit = 0; digit < higherDigits.length; digit++) {
            carryInto(higherDigits[digit], digit == 0 ? 0 : Lanes.ALL, first, end);
        }
    }

    /** A carry leaves the lowest digit even and a borrow leaves it odd, which tells the two apart. */
    private void carryInto(long[] digit, long kept, int first, int end) {
        long[] lowest = odd;
        long[] carried = carry;
        long[] many = several;
        for (int word = first; word < end; word++) {
            long changed = carried[word];
            long before = digit[word];
            long after = before ^ changed;
            digit[word] = after;
            carried[word] = changed & (before ^ lowest[word]);
            many[word] = (many[word] & kept) | after;
        }
    }
}
