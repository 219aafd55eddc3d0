package dev.ballast.experts.catalogue;

import dev.ballast.platform.Refusal;

/**
 * One expert of one layer.
 *
 * @param hidden the numbers that a token brings to it
 * @param weights how many weights it has
 * @param bytes their size
 */
public record ExpertSize(int hidden, long weights, long bytes) {
    public static final long MOST_BYTES = 1L << 40;

    public ExpertSize {
        if (hidden < 1 || weights < 1 || bytes < 1 || bytes > MOST_BYTES) {
            throw Refusal.invalid(
                    "an expert has a hidden size of %d, and %d weights in %d bytes; each must be 1 or more, and the bytes at most %d",
                    hidden, weights, bytes, MOST_BYTES);
        }
    }

    /** The usual expert: a gate, an up and a down projection, each of {@code hidden} by {@code width}. */
    public static ExpertSize gated(int hidden, int width, long bytes) {
        return new ExpertSize(hidden, 3L * hidden * width, bytes);
    }

    /** The bits of a weight. Scales may add a little to the bytes. */
    int bits() {
        double bits = (double) Byte.SIZE * bytes / weights;
        return bits < 6 ? 4 : bits < 12 ? 8 : 16;
    }
}
