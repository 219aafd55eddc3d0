package dev.ballast.roster.collective;

import dev.ballast.platform.Refusal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How an all-reduce combines arrays, element by element. */
public enum Reduction {
    SUM,
    MIN,
    MAX;

    /** So that no sum overflows a double. */
    private static final double LARGEST = 1e300;

    /** The length of {@code value}, which must be an array of numbers. */
    static int widthOf(@Nullable Object value) {
        if (value instanceof List<?> items
                && items.stream()
                        .allMatch(item -> item instanceof Number number && Math.abs(number.doubleValue()) <= LARGEST)) {
            return items.size();
        }
        throw Refusal.invalid(
                "value is '%.100s'; an all-reduce takes a flat array of numbers within 1e300 of zero", value);
    }

    /** In rank order, so that rounding does not depend on who came first. */
    List<Number> reduce(List<List<Number>> arrays) {
        List<Number> result = new ArrayList<>(arrays.get(0));
        for (List<Number> array : arrays.subList(1, arrays.size())) {
            for (int i = 0; i < result.size(); i++) {
                result.set(i, combine(result.get(i), array.get(i)));
            }
        }
        return result;
    }

    /** Whole numbers stay exact at any size. */
    private Number combine(Number left, Number right) {
        if (left instanceof Double || right instanceof Double) {
            return switch (this) {
                case SUM -> left.doubleValue() + right.doubleValue();
                case MIN -> Math.min(left.doubleValue(), right.doubleValue());
                case MAX -> Math.max(left.doubleValue(), right.doubleValue());
            };
        }
        BigInteger first = new BigInteger(left.toString());
        BigInteger second = new BigInteger(right.toString());
        return switch (this) {
            case SUM -> first.add(second);
            case MIN -> first.min(second);
            case MAX -> first.max(second);
        };
    }
}
