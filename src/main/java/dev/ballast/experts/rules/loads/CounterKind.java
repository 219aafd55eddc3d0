package dev.ballast.experts.rules.loads;

import org.jspecify.annotations.Nullable;

/** What the numbers in a report are. */
public enum CounterKind {
    /** Tokens since the sender's last report. */
    DELTA,
    /** Running totals. When any of them falls, all were reset. */
    CUMULATIVE,
    /** Running totals in 32 bits, signed or not, which wrap. They must be reported at least every 2^31 tokens. */
    CUMULATIVE_INT32;

    /** The tokens counted between two readings. A first reading, or one of another shape, counts from zero. */
    public long[][] between(long @Nullable [][] earlier, long[][] reading) {
        long[][] zero = new long[reading.length][reading[0].length];
        long[][] from = earlier == null || wasReset(earlier, reading) ? zero : earlier;
        for (int row = 0; row < reading.length; row++) {
            for (int column = 0; column < reading[row].length; column++) {
                long rise = reading[row][column] - from[row][column];
                zero[row][column] = this == CUMULATIVE_INT32 ? Integer.toUnsignedLong((int) rise) : rise;
            }
        }
        return zero;
    }

    private boolean wasReset(long[][] earlier, long[][] reading) {
        if (earlier.length != reading.length || earlier[0].length != reading[0].length) {
            return true;
        }
        for (int row = 0; row < reading.length; row++) {
            for (int column = 0; column < reading[row].length; column++) {
                long rise = reading[row][column] - earlier[row][column];
                // In 32-bit arithmetic a wrap is a small rise, and only a reset is a fall.
                if (this == CUMULATIVE_INT32 ? (int) rise < 0 : rise < 0) {
                    return true;
                }
            }
        }
        return false;
    }

    boolean allows(long value) {
        return this == CUMULATIVE_INT32 ? value >= Integer.MIN_VALUE && value < 1L << Integer.SIZE : value >= 0;
    }
}
