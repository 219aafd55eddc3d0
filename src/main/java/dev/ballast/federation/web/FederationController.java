package dev.ballast.federation.web;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.Evaluation;
import dev.ballast.federation.rules.Goal;
import dev.ballast.federation.rules.Participation;
import dev.ballast.federation.rules.RoundState;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.FederationAnnouncer;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PatchMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import tools.jackson.databind.node.ObjectNode;

@RestController
@RequestMapping("/api/v1/jobs/{job}/federation")
class FederationController {
    private final OperatorCalls federations;
    private final FederationViews views;
    private final FrameworkCalls framework;
    private final LongPolls longPolls;

    FederationController(
            OperatorCalls federations, FederationViews views, FrameworkCalls framework, LongPolls longPolls) {
        this.federations = federations;
        this.views = views;
        this.framework = framework;
        this.longPolls = longPolls;
    }

    @Operation(summary = "Declare a federation", description = """
                    Or replace its settings. A job keeps its `rounds`, its targets and its settings for models if they are \
                    left out, and the open round keeps its target, quorum and deadline. A round lasts \
                    `roundDeadline` (10m) at most. The job fails if no round can start for `startDeadline` (1d). A client \
                    that is silent for `clientLease` (2m) is offline. Waiting clients ask about every `pollInterval` (10s). \
                    With `awaitModel`, the job fails if a model takes longer than `modelDeadline` (10m).""")
    @Conflicts("The job has ended, or would change its driver or between synchronous and asynchronous rounds")
    @PutMapping
    FederationView declare(@PathVariable String job, @Valid @RequestBody FederationRequest request) {
        return federations.declare(job, request);
    }

    @Operation(
            summary = "Change some of a federation's settings",
            description = "What is left out stays as it is, and null gives the default.",
            requestBody =
                    @io.swagger.v3.oas.annotations.parameters.RequestBody(
                            required = true,
                            content = @Content(schema = @Schema(implementation = FederationRequest.class))))
    @Conflicts("The job has ended, or would change its driver or between synchronous and asynchronous rounds")
    @PatchMapping
    FederationView amend(@PathVariable String job, @RequestBody ObjectNode changes) {
        return federations.amend(job, changes);
    }

    @Operation(summary = "Show a federation", description = "With its latest round, and the clients that it waits for.")
    @GetMapping
    FederationView show(@PathVariable String job) {
        return views.show(job);
    }

    @Operation(
            summary = "Finish a federation",
            description = "Cancels the open round, and tells every client to FINISH.")
    @PostMapping("/finish")
    FederationView finish(@PathVariable String job) {
        return federations.finish(job);
    }

    @Operation(
            summary = "Pause a federation",
            description = "No client is given work and no deadline runs. Work that is under way still counts.")
    @Conflicts("The job has ended")
    @PostMapping("/pause")
    FederationView pause(@PathVariable String job) {
        return federations.pause(job);
    }

    @Operation(
            summary = "Resume or extend a federation",
            description = "After a pause, a finish or a failure, with its model and all that it knows of its clients.")
    @Conflicts("The job has completed that many rounds already")
    @PostMapping("/resume")
    FederationView resume(@PathVariable String job, @Valid @RequestBody(required = false) @Nullable Goal goal) {
        return federations.resume(job, goal == null ? Goal.UNCHANGED : goal);
    }

    @Operation(summary = "Show participation", description = "How evenly the counted results are spread over clients.")
    @GetMapping("/participation")
    Participation participation(@PathVariable String job) {
        return views.participation(job);
    }

    @Operation(summary = "List rounds", description = "Newest first, each with its loss and accuracy.")
    @GetMapping("/rounds")
    Page<RoundView> rounds(@PathVariable String job, Paging paging) {
        return views.rounds(job, paging);
    }

    @Operation(summary = "Choose among candidates", description = """
                    Opens a round for a framework, closing the one before. In an asynchronous job it fills the vacant \
                    places, and closes nothing. Once the job has ended, `round` is null.""")
    @Conflicts("The job's driver is not FRAMEWORK, it is paused, or the key was used for other candidates")
    @PostMapping("/rounds")
    FrameworkCalls.RoundProgress choose(
            @PathVariable String job,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key,
            @Valid @RequestBody FrameworkCalls.ChoiceRequest request) {
        return framework.choose(job, request, key);
    }

    @Operation(
            summary = "Report results in bulk",
            description = "Each gets a receipt. All that are for the open round count, even past its target.")
    @PostMapping("/results")
    FrameworkCalls.RoundProgress report(
            @PathVariable String job, @Valid @RequestBody FrameworkCalls.ResultsRequest request) {
        return framework.report(job, request);
    }

    @Operation(summary = "Show a round", description = "With `wait`, once it has closed.")
    @GetMapping("/rounds/{round}")
    DeferredResult<RoundView> round(
            @PathVariable String job,
            @PathVariable int round,
            @RequestParam(required = false) @Nullable Duration wait) {
        return longPolls.await(
                new Topic(FederationStore.scope(job), FederationAnnouncer.ROUNDS_TOPIC),
                wait,
                () -> views.round(job, round),
                view -> view.state() != RoundState.OPEN);
    }

    @Operation(
            summary = "List a round's assignments",
            description = "Who was chosen and why, and whose result counted.")
    @GetMapping("/rounds/{round}/assignments")
    Page<Assignment> assignments(@PathVariable String job, @PathVariable int round, Paging paging) {
        return views.assignments(job, round, paging);
    }

    @Operation(summary = "Close a round", description = "With the results that it has, as its deadline would.")
    @Conflicts("The round before still waits for its model")
    @PostMapping("/rounds/{round}/close")
    RoundView close(@PathVariable String job, @PathVariable int round) {
        return federations.closeRound(job, round);
    }

    @Operation(
            summary = "Record a round's evaluation",
            description =
                    "The averaged model's figures. Unless `targetSource` was set to TRAINING, they can end the job.")
    @Conflicts("The round is still open")
    @PutMapping("/rounds/{round}/evaluation")
    RoundView evaluate(@PathVariable String job, @PathVariable int round, @Valid @RequestBody Evaluation evaluation) {
        return federations.evaluate(job, round, evaluation);
    }
}
