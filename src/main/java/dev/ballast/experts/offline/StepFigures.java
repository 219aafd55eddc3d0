package dev.ballast.experts.offline;

import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.StepTime;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How a placement does step by step. What the file and the costs do not show is null. */
public record StepFigures(
        @Schema(
                description =
                        "The mean rank's picks over the busiest's, each summed over steps and layers; null for one matrix of counts")
        @Nullable
        Double stepBalance,

        @Schema(description = "The other nodes that a token reaches in a layer; null without routing") @Nullable
        Double hops,

        @Schema(description = "The predicted microseconds of a layer's step; null without costs") @Nullable
        Double time) {

    static StepFigures of(Scorer scorer) {
        StepTime time = scorer.time();
        return new StepFigures(scorer.stepBalance(), scorer.hops(), time == null ? null : time.total());
    }

    static StepFigures mean(List<StepFigures> all) {
        return new StepFigures(
                mean(all, StepFigures::stepBalance), mean(all, StepFigures::hops), mean(all, StepFigures::time));
    }

    /** The mean of the figures that are known, or null if none is. */
    static <T> @Nullable Double mean(List<T> items, Function<T, @Nullable Double> figure) {
        List<Double> known = items.stream().map(figure).filter(Objects::nonNull).toList();
        return known.isEmpty()
                ? null
                : known.stream().mapToDouble(Double::doubleValue).sum() / known.size();
    }

    /** These figures, each changed in the ratio of {@code to} to {@code from}. */
    StepFigures scaled(StepFigures from, StepFigures to) {
        Double balance = scaled(stepBalance, from.stepBalance, to.stepBalance);
        return new StepFigures(
                balance == null ? null : Math.min(1, balance),
                scaled(hops, from.hops, to.hops),
                scaled(time, from.time, to.time));
    }

    private static @Nullable Double scaled(@Nullable Double figure, @Nullable Double from, @Nullable Double to) {
        if (figure == null || from == null || to == null) {
            return null;
        }
        return from > 0 ? figure * to / from : to;
    }
}
