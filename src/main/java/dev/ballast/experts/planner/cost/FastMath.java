package dev.ballast.experts.planner.cost;

/**
 * An exponential and a logarithm that are good to five digits. {@code Math}'s may differ between machines, which would
 * change plans, and {@code StrictMath}'s would take most of a search's time.
 */
public final class FastMath {
    static final double LN_2 = 0.6931471805599453;
    private static final long ROOT_OF_HALF = Double.doubleToRawLongBits(Math.sqrt(0.5));

    private FastMath() {}

    public static double exp(double power) {
        return exp2(power * (1 / LN_2));
    }

    /** Two to this power, which is held within 900 of 0. */
    static double exp2(double power) {
        double held = power < -900 ? -900 : power > 900 ? 900 : power;
        double whole = Math.rint(held);
        double x = (held - whole) * LN_2;
        double squared = x * x;
        double series = 1 + x + squared * (0.5 + x * (1.0 / 6) + squared * (1.0 / 24 + x * (1.0 / 120)));
        return series * Double.longBitsToDouble(((long) whole + 1023) << 52);
    }

    /** Of a positive number. */
    public static double log(double value) {
        long bits = Double.doubleToRawLongBits(value);
        long exponent = (bits - ROOT_OF_HALF) >> 52;
        double nearOne = Double.longBitsToDouble(bits - (exponent << 52));
        double x = (nearOne - 1) / (nearOne + 1);
        double squared = x * x;
        return (double) exponent * LN_2 + x * (2 + squared * (2.0 / 3 + squared * (2.0 / 5 + squared * (2.0 / 7))));
    }
}
