package dev.ballast.experts.loads;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.Matrices;
import dev.ballast.platform.Refusal;
import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** The sum of the reports between two triggers. The reports themselves are not kept. */
@Entity
@jakarta.persistence.Table(name = "expert_window")
public class LoadWindow {
    @EmbeddedId
    private Key id;

    private Instant openedAt;
    private long reports;
    private long tokens;

    /** The report deadline has passed, so silent ranks are no longer waited for. */
    private boolean overdue;

    /** Bit (rank + 1) * layers + layer is set once that rank has reported that layer. Rank -1 is a summed report. */
    private byte[] coverage;

    private byte[] sums;

    @Embeddable
    record Key(String job, long number) {}

    protected LoadWindow() {}

    LoadWindow(ExpertJob job, Instant openedAt) {
        this.id = new Key(job.name(), job.openWindow());
        this.openedAt = openedAt;
        this.coverage = new byte[0];
        this.sums =
                Matrices.pack(new long[job.settings().layers()][job.settings().experts()]);
    }

    public long number() {
        return id.number();
    }

    public long tokens() {
        return tokens;
    }

    /** Tokens by layer and expert. */
    public long[][] sums() {
        return Matrices.unpack(sums);
    }

    long reports() {
        return reports;
    }

    void markOverdue() {
        overdue = true;
    }

    /** The living ranks from which some layer is still to come. */
    public List<Integer> missingRanks(ExpertJob job) {
        BitSet covered = BitSet.valueOf(coverage);
        int layers = job.settings().layers();
        int[] awaited = Arrays.stream(job.settings().moeLayers())
                .filter(layer -> !covered.get(layer))
                .toArray();
        List<Integer> missing = new ArrayList<>();
        job.topology().aliveRanks().forEach(rank -> {
            for (int layer : awaited) {
                if (!covered.get((rank + 1) * layers + layer)) {
                    missing.add(rank);
                    return;
                }
            }
        });
        return missing;
    }

    /** Whether it holds enough for an automatic trigger. */
    public boolean isReady(ExpertJob job) {
        return hasEnoughTokens(job) && (overdue || missingRanks(job).isEmpty());
    }

    public WindowStatus status(ExpertJob job) {
        return new WindowStatus(number(), openedAt, reports, tokens, hasEnoughTokens(job), missingRanks(job), overdue);
    }

    private boolean hasEnoughTokens(ExpertJob job) {
        return tokens > 0
                && tokens / job.settings().moeLayers().length >= job.settings().minTokens();
    }

    static long add(long sum, long count) {
        if (sum + count < 0) {
            throw Refusal.invalid(
                    "the count %d takes the window's total past 64 bits; check its units, or send deltas", count);
        }
        return sum + count;
    }

    /** Takes many reports for the price of one unpacking and one packing. */
    final class Tally {
        private final long[][] cells = sums();
        private final BitSet covered = BitSet.valueOf(coverage);

        /** The window's total with these tokens. No cell can overflow if the total does not. */
        long totalWith(long[][] rows) {
            long total = tokens;
            for (long[] row : rows) {
                for (long count : row) {
                    total = LoadWindow.add(total, count);
                }
            }
            return total;
        }

        void add(int rank, int[] layers, long[][] rows, long total) {
            for (int row = 0; row < rows.length; row++) {
                long[] sum = cells[layers[row]];
                for (int expert = 0; expert < sum.length; expert++) {
                    sum[expert] += rows[row][expert];
                }
                covered.set((rank + 1) * cells.length + layers[row]);
            }
            tokens = total;
            reports++;
        }

        void store() {
            sums = Matrices.pack(cells);
            coverage = covered.toByteArray();
        }
    }
}
