package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.loads.CounterKind;
import dev.ballast.experts.store.Matrices;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last that one FastDeploy instance told. */
@Entity
@jakarta.persistence.Table(name = "fastdeploy_instance")
class Instance {
    @EmbeddedId
    private Key id;

    private byte[] counters;
    private @Nullable Instant countedAt;
    private String loadResults;
    private @Nullable String fault;

    @Embeddable
    record Key(String job, String address) {}

    protected Instance() {}

    Instance(Key id) {
        this.id = id;
        this.counters = Matrices.pack(new long[0][]);
        this.loadResults = "[]";
    }

    String address() {
        return id.address();
    }

    @Nullable
    String fault() {
        return fault;
    }

    /**
     * Adds the tokens that are new in a snapshot to {@code fresh}. A snapshot that has not changed adds none.
     *
     * @return whether the counters were reset since the last one
     */
    boolean count(Answer<long[][][]> answer, long[][] fresh, Instant now) {
        long[][][] snapshot = answer.value();
        String trouble = snapshot == null ? answer.fault() : misfit(snapshot, fresh.length, fresh[0].length);
        if (snapshot == null || trouble != null) {
            fault = trouble;
            return false;
        }
        long[][] earlier = Matrices.unpack(counters);
        long[][] rows = Stream.of(snapshot).flatMap(Stream::of).toArray(long[][]::new);
        if (Arrays.deepEquals(earlier, rows)) {
            return false;
        }
        for (int rank = 0; rank < snapshot.length; rank++) {
            long[][] before = earlier.length == rows.length
                    ? Arrays.copyOfRange(earlier, rank * fresh.length, (rank + 1) * fresh.length)
                    : null;
            addRows(CounterKind.CUMULATIVE_INT32.between(before, snapshot[rank]), fresh);
        }
        counters = Matrices.pack(rows);
        countedAt = now;
        // Each rank refreshes in its own time, and one reset must show once.
        return earlier.length == rows.length && fell(earlier, snapshot[0]);
    }

    void staging(Answer<int[]> answer) {
        fault = answer.fault();
        loadResults = Documents.write(answer.orElse(new int[0]));
    }

    /** By tensor-parallel rank. Empty if it did not answer. */
    List<Integer> loadResults() {
        return Documents.readList(loadResults, Integer.class);
    }

    /** Whether all its ranks show 0, as they do after a start and while all are loading. */
    boolean hasNoResult() {
        return Set.copyOf(loadResults()).equals(Set.of(0));
    }

    /** Its ranks that show this result, in words. */
    Stream<String> ranksAt(int result) {
        List<Integer> results = loadResults();
        return IntStream.range(0, results.size())
                .filter(rank -> results.get(rank) == result)
                .mapToObj(rank -> "rank %d of %s".formatted(rank, address()));
    }

    /** Its ranks that have not staged, in words. */
    Stream<String> unstaged() {
        return Stream.concat(
                ranksAt(-1).map(rank -> rank + " failed to load"),
                ranksAt(0).map(rank -> rank + " did not finish loading"));
    }

    /** The counters of all their ranks, by layer and expert: what the coordinator would gather from them now. */
    static long[][] total(ExpertJob job, List<Instance> instances) {
        long[][] total = new long[job.settings().layers()][job.settings().experts()];
        instances.forEach(instance -> addRows(Matrices.unpack(instance.counters), total));
        return total;
    }

    static List<String> faults(List<Instance> all) {
        return all.stream().map(Instance::fault).filter(Objects::nonNull).toList();
    }

    InstanceView view() {
        long tokens = Stream.of(Matrices.unpack(counters))
                .flatMapToLong(LongStream::of)
                .map(Instance::unsigned)
                .sum();
        return new InstanceView(address(), tokens, countedAt, loadResults(), fault);
    }

    private static void addRows(long[][] rows, long[][] total) {
        for (int row = 0; row < rows.length; row++) {
            long[] sum = total[row % total.length];
            for (int expert = 0; expert < sum.length; expert++) {
                sum[expert] += unsigned(rows[row][expert]);
            }
        }
    }

    /** In 32-bit arithmetic a wrap is a small rise, and only a reset is a fall. */
    private static boolean fell(long[][] earlier, long[][] firstRank) {
        return IntStream.range(0, firstRank.length)
                .anyMatch(layer -> IntStream.range(0, firstRank[layer].length)
                        .anyMatch(expert -> (int) (firstRank[layer][expert] - earlier[layer][expert]) < 0));
    }

    private static long unsigned(long int32) {
        return Integer.toUnsignedLong((int) int32);
    }

    private @Nullable String misfit(long[][][] snapshot, int layers, int experts) {
        boolean fits = snapshot.length > 0
                && Stream.of(snapshot)
                        .allMatch(rank -> rank != null
                                && rank.length == layers
                                && Stream.of(rank).allMatch(row -> row != null && row.length == experts));
        return fits
                ? null
                : "%s does not count %d layers of %d experts; declare all the model's layers, dense ones included"
                        .formatted(address(), layers, experts);
    }
}
