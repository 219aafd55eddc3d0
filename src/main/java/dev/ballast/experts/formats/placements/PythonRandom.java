package dev.ballast.experts.formats.placements;

import java.util.BitSet;
import java.util.stream.IntStream;

/** The draws of Python's {@code random.Random(seed)}: a Mersenne Twister, used as CPython 3 uses it. */
final class PythonRandom {
    private static final int WORDS = 624;
    private static final int MIDDLE = 397;

    private final int[] state = new int[WORDS];
    private int next = WORDS;

    PythonRandom(int seed) {
        state[0] = 19_650_218;
        for (int at = 1; at < WORDS; at++) {
            state[at] = 1_812_433_253 * folded(at - 1) + at;
        }
        int at = 1;
        for (int round = 0; round < 2 * WORDS - 1; round++) {
            state[at] = round < WORDS
                    ? (state[at] ^ (folded(at - 1) * 1_664_525)) + seed
                    : (state[at] ^ (folded(at - 1) * 1_566_083_941)) - at;
            if (++at == WORDS) {
                state[0] = state[WORDS - 1];
                at = 1;
            }
        }
        state[0] = Integer.MIN_VALUE;
    }

    /** {@code sample(range(size), count)}. */
    int[] sample(int size, int count) {
        int[] chosen = new int[count];
        int poolUpTo = 21 + (count > 5 ? (int) Math.pow(4, Math.ceil(Math.log(3.0 * count) / Math.log(4))) : 0);
        if (size <= poolUpTo) {
            int[] pool = IntStream.range(0, size).toArray();
            for (int at = 0; at < count; at++) {
                int drawn = below(size - at);
                chosen[at] = pool[drawn];
                pool[drawn] = pool[size - at - 1];
            }
            return chosen;
        }
        BitSet taken = new BitSet();
        for (int at = 0; at < count; at++) {
            do {
                chosen[at] = below(size);
            } while (taken.get(chosen[at]));
            taken.set(chosen[at]);
        }
        return chosen;
    }

    void shuffle(int[] items) {
        for (int at = items.length - 1; at > 0; at--) {
            int other = below(at + 1);
            int item = items[at];
            items[at] = items[other];
            items[other] = item;
        }
    }

    private int below(int bound) {
        int drawn;
        do {
            drawn = word() >>> Integer.numberOfLeadingZeros(bound);
        } while (drawn >= bound);
        return drawn;
    }

    private int word() {
        if (next == WORDS) {
            for (int at = 0; at < WORDS; at++) {
                int joined = (state[at] & Integer.MIN_VALUE) | (state[(at + 1) % WORDS] & Integer.MAX_VALUE);
                state[at] = state[(at + MIDDLE) % WORDS] ^ (joined >>> 1) ^ (-(joined & 1) & 0x9908b0df);
            }
            next = 0;
        }
        int word = state[next++];
        word ^= word >>> 11;
        word ^= (word << 7) & 0x9d2c5680;
        word ^= (word << 15) & 0xefc60000;
        return word ^ (word >>> 18);
    }

    private int folded(int at) {
        return state[at] ^ (state[at] >>> 30);
    }
}
