package dev.ballast.binding.topology;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Arrays;
import java.util.BitSet;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An immutable set of CPU numbers, written as Linux writes it: {@code 0-23,96-119}. NUMA nodes are listed alike. */
@Schema(type = "string", example = "0-23,96-119")
public final class CpuSet {
    public static final CpuSet EMPTY = new CpuSet(new BitSet());

    /** The most that Linux can be built for. */
    static final int LIMIT = 8192;

    private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:-(\\d{1,9}))?");

    private final BitSet bits;

    private CpuSet(BitSet bits) {
        this.bits = bits;
    }

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static CpuSet parse(String text) {
        if (text.isBlank()) {
            return EMPTY;
        }
        BitSet bits = new BitSet();
        for (String part : text.split(",", -1)) {
            Matcher range = RANGE.matcher(part.strip());
            if (!range.matches()) {
                throw Refusal.malformed("'%.100s' is not a CPU list such as 0-23,96", text);
            }
            int first = Integer.parseInt(range.group(1));
            int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (last < first || last >= LIMIT) {
                throw Refusal.invalid("'%s' is not a rising range of numbers below %d", part.strip(), LIMIT);
            }
            bits.set(first, last + 1);
        }
        return new CpuSet(bits);
    }

    public static CpuSet of(int... cpus) {
        BitSet bits = new BitSet();
        Arrays.stream(cpus).forEach(bits::set);
        return new CpuSet(bits);
    }

    public static CpuSet union(Stream<CpuSet> sets) {
        BitSet bits = new BitSet();
        sets.forEach(set -> bits.or(set.bits));
        return new CpuSet(bits);
    }

    public CpuSet and(CpuSet other) {
        return combine(other, BitSet::and);
    }

    public CpuSet or(CpuSet other) {
        return combine(other, BitSet::or);
    }

    public CpuSet without(CpuSet other) {
        return combine(other, BitSet::andNot);
    }

    public boolean intersects(CpuSet other) {
        return bits.intersects(other.bits);
    }

    public boolean isWithin(CpuSet other) {
        return without(other).isEmpty();
    }

    public boolean isEmpty() {
        return bits.isEmpty();
    }

    public int size() {
        return bits.cardinality();
    }

    /** The lowest number, or -1 when there is none. */
    public int first() {
        return bits.nextSetBit(0);
    }

    public IntStream stream() {
        return bits.stream();
    }

    private CpuSet combine(CpuSet other, BiConsumer<BitSet, BitSet> operation) {
        BitSet result = (BitSet) bits.clone();
        operation.accept(result, other.bits);
        return new CpuSet(result);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CpuSet set && bits.equals(set.bits);
    }

    @Override
    public int hashCode() {
        return bits.hashCode();
    }

    @JsonValue
    @Override
    public String toString() {
        StringJoiner list = new StringJoiner(",");
        for (int first = first(); first >= 0; first = bits.nextSetBit(bits.nextClearBit(first))) {
            int last = bits.nextClearBit(first) - 1;
            list.add(first == last ? String.valueOf(first) : first + "-" + last);
        }
        return list.toString();
    }
}
