package dev.ballast.experts.rules.loads;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/**
 * The sum of the reports between two triggers. The reports themselves are not kept.
 *
 * @param overdue the report deadline has passed, so silent ranks are no longer waited for
 * @param coverage bit (rank + 1) * layers + layer is set once that rank has reported that layer. Rank -1 is a summed report
 * @param sums tokens by layer and expert
 */
public record LoadWindow(
        long number, Instant openedAt, long reports, long tokens, boolean overdue, BitSet coverage, long[][] sums) {
    public static LoadWindow empty(ExpertJob job) {
        long[][] zeros = new long[job.settings().layers()][job.settings().experts()];
        return new LoadWindow(job.openWindow(), job.now(), 0, 0, false, new BitSet(), zeros);
    }

    /** The living ranks from which some layer is still to come. */
    public List<Integer> missingRanks(ExpertJob job) {
        int[] awaited = Arrays.stream(job.settings().moeLayers())
                .filter(layer -> !coverage.get(layer))
                .toArray();
        return job.rankSet()
                .aliveRanks()
                .filter(rank -> lacksAny(rank, awaited))
                .boxed()
                .toList();
    }

    /** Whether it holds enough for an automatic trigger. */
    public boolean isReady(ExpertJob job) {
        return hasEnoughTokens(job) && (overdue || missingRanks(job).isEmpty());
    }

    public WindowStatus status(ExpertJob job) {
        return new WindowStatus(number, openedAt, reports, tokens, hasEnoughTokens(job), missingRanks(job), overdue);
    }

    LoadWindow plus(int rank, int[] layers, long[][] rows) {
        long total = tokens;
        long[][] added = sums.clone();
        BitSet covered = (BitSet) coverage.clone();
        for (int row = 0; row < rows.length; row++) {
            long[] sum = sums[layers[row]].clone();
            for (int expert = 0; expert < sum.length; expert++) {
                // No cell can overflow if the total does not.
                total = add(total, rows[row][expert]);
                sum[expert] += rows[row][expert];
            }
            added[layers[row]] = sum;
            covered.set((rank + 1) * sums.length + layers[row]);
        }
        return new LoadWindow(number, openedAt, reports + 1, total, overdue, covered, added);
    }

    /** The next window, which starts with what this one has gained since it was {@code earlier}. */
    LoadWindow remainderAfter(LoadWindow earlier, Instant now) {
        long[][] rest = new long[sums.length][sums[0].length];
        BitSet covered = (BitSet) coverage.clone();
        covered.andNot(earlier.coverage);
        for (int layer = 0; layer < rest.length; layer++) {
            long[] sum = sums[layer];
            long[] spent = earlier.sums[layer];
            Arrays.setAll(rest[layer], expert -> sum[expert] - spent[expert]);
            // Who sent the rest is not known, unless all reports were summed ones.
            if (coverage.length() <= sums.length && !Arrays.equals(sum, spent)) {
                covered.set(layer);
            }
        }
        return new LoadWindow(
                number + 1, now, reports - earlier.reports, tokens - earlier.tokens, false, covered, rest);
    }

    public LoadWindow pastDeadline() {
        return new LoadWindow(number, openedAt, reports, tokens, true, coverage, sums);
    }

    static long add(long sum, long count) {
        if (sum + count < 0) {
            throw Refusal.invalid(
                    "the count %d takes the window's total past 64 bits; check its units, or send deltas", count);
        }
        return sum + count;
    }

    private boolean lacksAny(int rank, int[] layers) {
        for (int layer : layers) {
            if (!coverage.get((rank + 1) * sums.length + layer)) {
                return true;
            }
        }
        return false;
    }

    private boolean hasEnoughTokens(ExpertJob job) {
        return tokens > 0
                && tokens / job.settings().moeLayers().length >= job.settings().minTokens();
    }
}
