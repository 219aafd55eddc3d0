package dev.ballast.experts.rules;

import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * Which expert each slot of each layer holds, on which ranks. {@code experts} is {@code [layer][slot]}, and -1 is an empty slot.
 *
 * @param table null where the engine's own rule picks among an expert's copies
 */
public record Placement(
        RankSet rankSet, int[][] experts, @Nullable DispatchTable table) {
    public Placement {
        Placements.requireShape(rankSet.shape(), experts, rankSet.shape().slots());
    }

    public Placement(RankSet rankSet, int[][] experts) {
        this(rankSet, experts, null);
    }

    public Shape shape() {
        return rankSet.shape();
    }

    /** The experts in a rank's slots; none for a rank that the placement does not span. */
    public int[] slotsOf(int layer, int rank) {
        int width = shape().slotsPerRank();
        return rank < shape().ranks()
                ? Arrays.copyOfRange(experts[layer], rank * width, (rank + 1) * width)
                : new int[0];
    }

    public boolean isSameAs(Placement other) {
        return rankSet.equals(other.rankSet)
                && Arrays.deepEquals(experts, other.experts)
                && Objects.equals(table, other.table);
    }

    /** Whether a layer has other experts or another table in {@code other}. */
    public boolean differsIn(int layer, Placement other) {
        return !Arrays.equals(experts[layer], other.experts[layer])
                || !Arrays.deepEquals(
                        table == null ? null : table.slots()[layer],
                        other.table == null ? null : other.table.slots()[layer]);
    }

    /** Equal for placements that are the same, and otherwise all but never. */
    public long digest() {
        return digest(Stream.concat(Stream.of(experts), tableRows()), rankSet.toString());
    }

    /** Names its table, for an engine to say which one it has installed. */
    public @Nullable String tableId() {
        return table == null ? null : Long.toHexString(digest(tableRows(), ""));
    }

    /** The experts, with the slots of dead ranks emptied. */
    public int[][] living() {
        return without(rankSet.deadRanks());
    }

    /** The experts, with the slots of these ranks emptied. */
    public int[][] without(Set<Integer> ranks) {
        int width = shape().slotsPerRank();
        return ranks.isEmpty()
                ? experts
                : Arrays.stream(experts)
                        .map(row -> IntStream.range(0, row.length)
                                .map(slot -> ranks.contains(slot / width) ? Placements.EMPTY : row[slot])
                                .toArray())
                        .toArray(int[][]::new);
    }

    private Stream<int[]> tableRows() {
        return table == null ? Stream.empty() : Stream.of(table.slots()).flatMap(Stream::of);
    }

    private static long digest(Stream<int[]> rows, String salt) {
        int[] values = rows.flatMapToInt(IntStream::of).toArray();
        ByteBuffer bytes = ByteBuffer.allocate(values.length * Integer.BYTES);
        bytes.asIntBuffer().put(values);
        MessageDigest digest = DigestUtils.updateDigest(DigestUtils.getSha256Digest(), salt);
        return ByteBuffer.wrap(digest.digest(bytes.array())).getLong();
    }
}
