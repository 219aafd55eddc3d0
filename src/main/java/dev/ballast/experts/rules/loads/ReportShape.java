package dev.ballast.experts.rules.loads;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.Placement;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a report's rows and columns stand for, checked against the job.
 *
 * @param layers the layer of each row
 * @param bySlot the placement that the columns are slots of, or null when they are experts
 * @param firstSlot the slot of the first column
 */
record ReportShape(
        ExpertSettings settings, int[] layers, @Nullable Placement bySlot, int firstSlot) {

    static ReportShape of(ExpertJob job, LoadReport report) {
        Integer rank = report.rank();
        int ranks = job.rankSet().shape().ranks();
        if (rank != null && (rank < 0 || rank >= ranks)) {
            throw Refusal.invalid("rank is %d; the job has ranks 0 to %d", rank, ranks - 1);
        }
        ExpertSettings settings = job.settings();
        Placement bySlot = report.placementVersion() == null ? null : job.placement(report.placementVersion());
        long[][] counts = report.counts();
        int[] layers = layersOf(report, settings);
        int width = counts[0].length;
        int firstSlot = 0;
        if (bySlot == null) {
            if (width != settings.experts()) {
                throw Refusal.invalid(
                        "counts[0] has %s, but the model has %d experts; counts by slot need a placementVersion",
                        Words.count(width, "value"), settings.experts());
            }
        } else if (width != bySlot.shape().slots()) {
            if (width != bySlot.shape().slotsPerRank()
                    || report.sender() < 0
                    || report.sender() >= bySlot.shape().ranks()) {
                throw Refusal.invalid(
                        "counts[0] has %s; by slot, send all %d slots, or a rank's own %d with its rank",
                        Words.count(width, "value"),
                        bySlot.shape().slots(),
                        bySlot.shape().slotsPerRank());
            }
            firstSlot = report.sender() * width;
        }
        checkValues(counts, report.kind());

        return new ReportShape(settings, layers, bySlot, firstSlot);
    }

    /** The tokens by expert, row for row. */
    long[][] byExpert(long[][] tokens) {
        long[][] folded = bySlot == null ? tokens : new long[tokens.length][settings.experts()];
        for (int row = 0; row < tokens.length; row++) {
            boolean dense = settings.denseLayers().contains(layers[row]);
            if (!dense && bySlot == null) {
                continue;
            }
            for (int column = 0; column < tokens[row].length; column++) {
                int expert = dense || bySlot == null ? -1 : bySlot.experts()[layers[row]][firstSlot + column];
                if (expert >= 0) {
                    folded[row][expert] = LoadWindow.add(folded[row][expert], tokens[row][column]);
                } else if (tokens[row][column] != 0) {
                    String why = dense ? "layer " + layers[row] + " is dense" : "that slot is empty";
                    throw Refusal.invalid(
                            "counts[%d][%d] counts %d tokens, but %s", row, column, tokens[row][column], why);
                }
            }
        }
        return folded;
    }

    private static int[] layersOf(LoadReport report, ExpertSettings settings) {
        int rows = report.counts().length;
        Integer layer = report.layer();
        if (layer != null) {
            if (layer < 0 || layer >= settings.layers()) {
                throw Refusal.invalid("layer is %d; the model has layers 0 to %d", layer, settings.layers() - 1);
            }
            if (rows != 1) {
                throw Refusal.invalid("counts has %d rows, but a report for layer %d has one", rows, layer);
            }
            return new int[] {layer};
        }
        if (rows == settings.layers()) {
            return IntStream.range(0, rows).toArray();
        }
        int[] moe = settings.moeLayers();
        if (rows != moe.length) {
            String orMoe = settings.denseLayers().isEmpty() ? "" : ", " + moe.length + " of them with experts";
            throw Refusal.invalid(
                    "counts has %s, but the model has %s%s; a report for one layer names it in `layer`",
                    Words.count(rows, "row"), Words.count(settings.layers(), "layer"), orMoe);
        }
        return moe;
    }

    private static void checkValues(long[][] counts, CounterKind kind) {
        for (int row = 0; row < counts.length; row++) {
            for (int column = 0; column < counts[row].length; column++) {
                if (!kind.allows(counts[row][column])) {
                    String rule = kind == CounterKind.CUMULATIVE_INT32
                            ? "that does not fit in 32 bits, so send it as CUMULATIVE"
                            : "a count cannot be negative, unless it is a wrapped CUMULATIVE_INT32 counter";
                    throw Refusal.invalid("counts[%d][%d] is %d; %s", row, column, counts[row][column], rule);
                }
            }
        }
    }
}
