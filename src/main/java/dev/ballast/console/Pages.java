package dev.ballast.console;

import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.util.List;

/** Pages through a list that the console has put in an order of its own. */
final class Pages {
    private Pages() {}

    static <T> Page<T> slice(List<T> all, Paging paging) {
        List<T> shown = all.stream().skip(paging.skipped()).limit(paging.size()).toList();
        int end = paging.skipped() + shown.size();
        return new Page<>(shown, end < all.size() ? String.valueOf(end) : null);
    }
}
