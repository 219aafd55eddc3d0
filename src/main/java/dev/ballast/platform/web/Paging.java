package dev.ballast.platform.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.Parameter;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.Limit;

/** The query parameters of every list. */
public record Paging(
        @Parameter(description = "The `next` of the page before") @Nullable
        String cursor,

        @Parameter(description = "Items on a page, 1 to 1000; 50 by default") @Nullable
        Integer limit) {
    private static final int DEFAULT_SIZE = 50;
    private static final int LARGEST_SIZE = 1000;

    public static Paging first(int limit) {
        return new Paging(null, limit);
    }

    public int size() {
        if (limit != null && (limit < 1 || limit > LARGEST_SIZE)) {
            throw Refusal.invalid("limit is %d; ask for 1 to %d items", limit, LARGEST_SIZE);
        }
        return requireNonNullElse(limit, DEFAULT_SIZE);
    }

    /** One more than a page, to learn whether another follows. */
    public Limit fetch() {
        return Limit.of(size() + 1);
    }

    /** For lists by name: the page holds the names after this one. */
    public String afterName() {
        return cursor == null || cursor.isEmpty() ? "" : Names.check("cursor", cursor);
    }

    /** For the console's lists that can be paged both ways: the page starts after this many items. */
    public int skipped() {
        if (cursor != null && !cursor.matches("\\d{0,9}")) {
            throw Refusal.invalid("'%.40s' is not a cursor; pass the `next` of the page before", cursor);
        }
        return cursor == null || cursor.isEmpty() ? 0 : Integer.parseInt(cursor);
    }

    /** For lists that are newest first: the page holds the ids below this one. */
    public long beforeId() {
        try {
            return cursor == null || cursor.isEmpty() ? Long.MAX_VALUE : Long.parseLong(cursor);
        } catch (NumberFormatException notOurs) {
            throw Refusal.invalid("'%s' is not a cursor; pass the `next` of the page before", cursor);
        }
    }
}
