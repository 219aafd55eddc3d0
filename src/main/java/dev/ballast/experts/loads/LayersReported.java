package dev.ballast.experts.loads;

import dev.ballast.experts.model.ExpertJob;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Published under the job's lock with the reports of one commit, in order, when its delivery goes by layer. */
public record LayersReported(ExpertJob job, List<Row> rows) {

    /**
     * One layer of one report.
     *
     * @param rank null when the tokens are summed over all ranks
     * @param held the rank's experts, if it listed them
     */
    public record Row(int layer, @Nullable Integer rank, long[] tokens, int @Nullable [] held) {}
}
