package dev.ballast.experts.web;

import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.experts.web.Experts.LivePlacement;
import dev.ballast.experts.web.Experts.WindowLoads;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PatchMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import tools.jackson.databind.node.ObjectNode;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts")
class ExpertsController {
    private final ExpertWriter writer;
    private final Settings settings;
    private final Experts experts;
    private final LongPolls polls;

    ExpertsController(ExpertWriter writer, Settings settings, Experts experts, LongPolls polls) {
        this.writer = writer;
        this.settings = settings;
        this.experts = experts;
        this.polls = polls;
    }

    @Operation(
            summary = "Declare a job's experts",
            description =
                    "Creates the job if need be. Repeating it changes nothing, and a later PUT may change any setting but the shape. What it leaves out stays as it is.",
            requestBody =
                    @io.swagger.v3.oas.annotations.parameters.RequestBody(
                            required = true,
                            content = @Content(schema = @Schema(implementation = ExpertRequest.class))))
    @Conflicts("The job has another shape or placement")
    @PutMapping
    ExpertStatus declare(@PathVariable String job, @RequestBody ObjectNode fields) {
        settings.declare(job, fields);
        return experts.status(job);
    }

    @Operation(
            summary = "Change some of a job's settings",
            description =
                    "What is left out stays as it is, and null gives the default. `\"shadow\": true` hands every replica back to its own balancer.",
            requestBody =
                    @io.swagger.v3.oas.annotations.parameters.RequestBody(
                            required = true,
                            content = @Content(schema = @Schema(implementation = ExpertRequest.class))))
    @Conflicts("The shape would change, or the delivery of a job that has replicas")
    @PatchMapping
    ExpertStatus amend(@PathVariable String job, @RequestBody ObjectNode fields) {
        settings.amend(job, fields);
        return experts.status(job);
    }

    @Operation(
            summary = "Show a job's expert balancing",
            description = "Its settings, balance, open window with the ranks yet to report, and last rearrangement.")
    @GetMapping
    ExpertStatus show(@PathVariable String job) {
        return experts.status(job);
    }

    @Operation(
            summary = "Show the live placement",
            description = "`wait` holds the reply until its version is above `after`.")
    @GetMapping("/placement")
    DeferredResult<LivePlacement> placement(
            @PathVariable String job,
            @RequestParam(defaultValue = "0") @Parameter(description = "The version that the caller has") long after,
            @RequestParam(required = false) @Nullable Duration wait) {
        return polls.await(
                Topic.all(ExpertJob.scope(job)), wait, () -> experts.placement(job), live -> live.version() > after);
    }

    @Operation(
            summary = "Show the open window",
            description = "The sum of the reports since the last trigger, and the ranks yet to report.")
    @GetMapping("/loads")
    WindowLoads window(@PathVariable String job) {
        return experts.window(job);
    }

    @Operation(
            summary = "Pause automatic triggers",
            description = "Reports are still taken, and an operator can still trigger.")
    @PostMapping("/pause")
    ExpertStatus pause(@PathVariable String job) {
        writer.run(job, paused -> Declarations.pause(paused, true));
        return experts.status(job);
    }

    @Operation(
            summary = "Resume automatic triggers",
            description = "A window that became ready during the pause is planned now.")
    @PostMapping("/resume")
    ExpertStatus resume(@PathVariable String job) {
        writer.run(job, resumed -> Declarations.pause(resumed, false));
        return experts.status(job);
    }
}
