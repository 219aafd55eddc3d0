package dev.ballast.experts.formats.loads;

import dev.ballast.platform.Refusal;
import java.util.BitSet;
import java.util.Iterator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** CSV with a row for each count. Rows for the same expert add up, as they do when the ranks' files are joined. */
final class CsvList {
    private static final String ID = "(s|id|idx|index|no|number)?";

    private final CsvLine header;
    private final int layer;
    private final int expert;
    private final int count;
    private final int step;

    private CsvList(CsvLine header) {
        this.header = header;
        layer = column("(moe)?layer" + ID);
        expert = column("(logical)?expert" + ID);
        count = column("(num|logical|token)?(count|load|token)s?");
        step = column("(step|iter|iteration)" + ID);
    }

    /** The list that this line is the header of, if it is one. */
    static @Nullable CsvList under(CsvLine line) {
        CsvList list = new CsvList(line);
        if (list.layer < 0 || list.expert < 0 || line.numbers() > 0 || (list.count < 0 && line.isComment())) {
            return null;
        }
        if (list.count < 0) {
            throw Refusal.invalid("line %d names a layer and an expert column, but none named count", line.number());
        }
        return list;
    }

    void add(Iterator<CsvLine> lines, TraceBuilder tally) {
        BitSet experts = new BitSet();
        BitSet layers = new BitSet();
        long rows = 0;
        tally.expectMoreExperts();
        while (lines.hasNext()) {
            CsvLine line = lines.next();
            if (line.isRemark() || isHeader(line)) {
                continue;
            }
            if (line.size() > header.size()) {
                throw Refusal.invalid(
                        "line %d has %d cells, but the header has %d", line.number(), line.size(), header.size());
            }
            int layerNumber = line.index(layer, "a layer");
            int expertNumber = line.index(expert, "an expert");
            long[] counts = tally.row(step < 0 ? 0 : line.index(step, "a step"), layerNumber, expertNumber + 1);
            counts[expertNumber] = LoadTrace.add(counts[expertNumber], line.count(count));
            layers.set(layerNumber);
            experts.set(expertNumber);
            rows++;
        }
        boolean complete = rows >= (long) layers.cardinality() * experts.cardinality();
        if (complete && experts.nextSetBit(0) == 1 && experts.nextClearBit(1) == experts.length()) {
            throw Refusal.invalid("the experts are numbered from 1; number them from 0, as the engines do");
        }
    }

    /** Joined files repeat the header, and a comment may have announced it. */
    private boolean isHeader(CsvLine line) {
        return !line.isNumber(count) && line.heading(layer).equals(header.heading(layer));
    }

    private int column(String heading) {
        int[] found = IntStream.range(0, header.size())
                .filter(at -> header.heading(at).matches(heading))
                .toArray();
        if (found.length > 1 && found.length < header.size() - 1 && !header.isComment()) {
            throw Refusal.invalid(
                    "line %d has the columns '%s' and '%s'; keep one",
                    header.number(), header.cell(found[0]), header.cell(found[1]));
        }
        return found.length == 1 ? found[0] : -1;
    }
}
