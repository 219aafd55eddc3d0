package dev.ballast.experts.trial;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.trial.Verdict;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import jakarta.validation.Valid;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/trials")
class TrialController {
    private final Trials trials;
    private final LongPolls polls;

    TrialController(Trials trials, LongPolls polls) {
        this.trials = trials;
        this.polls = polls;
    }

    @Operation(
            summary = "Start a trial",
            description =
                    "Each replica alternates between its own balancer and Ballast, and its timed steps are compared. "
                            + "Afterwards it is in its former mode again, but `SLOWER` hands the whole job back to its engines.")
    @Conflicts("Another trial is running, or no replica could run Ballast's plans")
    @PostMapping
    TrialView start(
            @PathVariable String job,
            @Valid @RequestBody(required = false) @Nullable TrialRequest request,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key) {
        return trials.start(job, requireNonNullElse(request, TrialRequest.DEFAULT), key);
    }

    @Operation(summary = "List trials", description = "The last 20, newest first.")
    @GetMapping
    Page<TrialView> list(@PathVariable String job, Paging paging) {
        return trials.list(job, paging);
    }

    @Operation(
            summary = "Show a trial",
            description =
                    "The interval is valid however often you look. `wait` holds the reply until there is a verdict.")
    @GetMapping("/{id}")
    DeferredResult<TrialView> show(
            @PathVariable String job, @PathVariable long id, @RequestParam(required = false) @Nullable Duration wait) {
        return polls.await(
                Topic.all(ExpertJob.scope(job)),
                wait,
                () -> trials.show(job, id),
                shown -> shown.verdict() != Verdict.RUNNING);
    }

    @Operation(
            summary = "Cancel a trial",
            description =
                    "Each replica returns to its mode at its next cycle. A trial that has ended keeps its verdict.")
    @PostMapping("/{id}/cancel")
    TrialView cancel(@PathVariable String job, @PathVariable long id) {
        return trials.cancel(job, id);
    }
}
