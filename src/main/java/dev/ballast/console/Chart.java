package dev.ballast.console;

import dev.ballast.platform.store.Documents;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A chart for charts.js to draw.
 *
 * @param summary what it shows, for those who cannot see it
 * @param x rising values. They are epoch seconds when {@code xLabel} is null
 * @param marks x values to mark with a labelled line
 */
public record Chart(
        String summary, @Nullable String xLabel, List<? extends Number> x, List<Series> series, List<Mark> marks) {
    /** How a series is drawn. */
    public enum Style {
        LINE,
        /** Each value holds since the one before, as a window's balance does. */
        STEPS,
        DOTS,
        BARS,
        /** One of two, the upper first, between which the chart is shaded. */
        BOUND,
        /** A value to compare with. */
        LEVEL
    }

    /** A null value is a gap. */
    public record Series(String label, List<? extends @Nullable Number> values, Style style) {}

    /** Something that happened at one x. */
    public record Mark(double x, String label) {}

    static <T> Series line(String label, List<T> points, Function<T, @Nullable Number> value) {
        return series(label, Style.LINE, points, value);
    }

    static <T> Series series(String label, Style style, List<T> points, Function<T, @Nullable Number> value) {
        return new Series(label, points.stream().<@Nullable Number>map(value).toList(), style);
    }

    public String json() {
        return Documents.write(this);
    }
}
