package dev.ballast.roster.collective;

import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import jakarta.validation.Valid;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1/jobs/{job}/roster/collectives")
class CollectiveController {

    private final Collectives collectives;
    private final LongPolls polls;

    CollectiveController(Collectives collectives, LongPolls polls) {
        this.collectives = collectives;
        this.polls = polls;
    }

    @Operation(summary = "List collectives", description = "Newest first, with the ranks that each lacks.")
    @GetMapping
    Page<CollectiveView> list(@PathVariable String job, Paging paging) {
        return collectives.list(job, paging);
    }

    @Operation(
            summary = "Contribute to a barrier, all-gather or all-reduce",
            description = "A name serves once in a generation and group. Repeating a contribution changes nothing.")
    @Conflicts("The generation is not running, the ranks make different calls, or this rank gave another value")
    @PutMapping("/{name}/members/{member}")
    CollectiveView contribute(
            @PathVariable String job,
            @PathVariable String name,
            @PathVariable String member,
            @Valid @RequestBody ContributionRequest request) {
        return collectives.contribute(job, name, member, request);
    }

    @Operation(
            summary = "Get a collective's result",
            description = "With `wait`, answers once it is DONE, TIMED_OUT or FENCED. It names the missing ranks.")
    @GetMapping("/{name}")
    DeferredResult<CollectiveView> show(
            @PathVariable String job,
            @PathVariable String name,
            @RequestParam long generation,
            @Parameter(description = "WORKER, SERVER or ALL") @RequestParam(defaultValue = "WORKER")
                    CollectiveGroup group,
            @RequestParam(required = false) @Nullable Duration wait) {
        Collective.Key key = new Collective.Key(job, generation, group, name);
        return polls.await(
                key.topic(), wait, () -> collectives.show(key), view -> view.state() != CollectiveState.WAITING);
    }
}
