package dev.ballast.platform.web;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Part of a list. */
public record Page<T>(
        List<T> items,

        @Schema(description = "The cursor of the next page, or null on the last") @Nullable
        String next) {
    /** Makes a page of rows fetched with {@link Paging#fetch()}. */
    public static <R, T> Page<T> of(List<R> rows, Paging paging, Function<R, Object> cursorOf, Function<R, T> view) {
        List<R> kept = rows.subList(0, Math.min(rows.size(), paging.size()));
        String next = rows.size() > kept.size()
                ? cursorOf.apply(kept.get(kept.size() - 1)).toString()
                : null;
        return new Page<>(kept.stream().map(view).toList(), next);
    }
}
