package dev.ballast.job;

import dev.ballast.platform.transactions.Transactions;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.Limit;
import org.springframework.stereotype.Service;

/** Events in the order in which they happened, for a reader that follows them. */
@Service
class EventFeed {
    /** An id is drawn before its commit, so a later event can show first. The feed waits this long at a missing id. */
    private static final Duration COMMIT_TIME = Duration.ofSeconds(5);

    private static final int MOST_AT_ONCE = 1000;
    private static final int NEWEST = 50;

    private final JobEventRepository repository;
    private final Transactions transactions;
    private final Clock clock;

    /** Events, oldest first. */
    @Schema(name = "EventFeed")
    record Batch(
            List<EventView> items,

            @Schema(description = "The `after` of the next request")
            long cursor) {}

    EventFeed(JobEventRepository repository, Transactions transactions, Clock clock) {
        this.repository = repository;
        this.transactions = transactions;
        this.clock = clock;
    }

    /** Without {@code after}, it starts a few events before the newest. Without {@code job}, it has those of all jobs. */
    Batch read(@Nullable String job, @Nullable Long after) {
        return transactions.read(() -> {
            List<Long> newest = repository.newestIds(Limit.of(after == null ? NEWEST : 1));
            // A reader's cursor lies beyond the newest event once the store has been restored from a backup.
            long cursor = after == null
                    ? newest.stream().min(Long::compare).orElse(1L) - 1
                    : Math.min(after, newest.stream().findFirst().orElse(0L));
            Instant settled = clock.instant().minus(COMMIT_TIME);
            List<EventView> items = new ArrayList<>();
            for (JobEvent stored : repository.findByIdGreaterThanOrderById(cursor, Limit.of(MOST_AT_ONCE))) {
                EventView event = stored.view();
                if (event.id() != cursor + 1 && event.at().isAfter(settled)) {
                    break;
                }
                cursor = event.id();
                if (job == null || job.equals(event.job())) {
                    items.add(event);
                }
            }
            return new Batch(items, cursor);
        });
    }
}
