package dev.ballast.job;

import dev.ballast.platform.waiting.LongPolls;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1")
class EventFeedController {
    private static final String AFTER =
            "The `cursor` of the last reply. Without it, the feed starts a few events before the newest";

    private final EventFeed feed;
    private final Jobs jobs;
    private final LongPolls polls;

    EventFeedController(EventFeed feed, Jobs jobs, LongPolls polls) {
        this.feed = feed;
        this.jobs = jobs;
        this.polls = polls;
    }

    @Operation(
            summary = "Follow the events of all jobs",
            description =
                    "Oldest first, with the deletions of jobs. `wait` holds the reply until the cursor has moved.")
    @GetMapping("/events")
    DeferredResult<EventFeed.Batch> followAll(
            @RequestParam(required = false) @Parameter(description = AFTER) @Nullable Long after,
            @RequestParam(required = false) @Nullable Duration wait) {
        return polls.await(
                Events.FEED, wait, () -> feed.read(null, after), batch -> after == null || batch.cursor() != after);
    }

    @Operation(summary = "Follow a job's events", description = "As the feed of all jobs, but for one.")
    @GetMapping("/jobs/{job}/events/feed")
    DeferredResult<EventFeed.Batch> followJob(
            @PathVariable String job,
            @RequestParam(required = false) @Parameter(description = AFTER) @Nullable Long after,
            @RequestParam(required = false) @Nullable Duration wait) {
        if (after == null) {
            jobs.show(job);
        }
        return polls.await(
                Events.FEED, wait, () -> feed.read(job, after), batch -> after == null || batch.cursor() != after);
    }
}
