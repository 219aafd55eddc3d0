package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** What a launcher tells the roster beside heartbeats and failures. Each reply is that of a heartbeat. */
@RestController
@RequestMapping("/api/v1/jobs/{job}/roster/members/{name}")
class LauncherController {
    private static final String SUPERSEDED = "The incarnation was superseded";
    private static final int LONGEST_TEXT = 65_536;

    private final MemberCalls calls;

    record PreemptionRequest(@Size(max = 128) @Nullable String incarnation) {}

    record DrainAnswer(
            @Size(max = 128) @Nullable String incarnation,

            @Schema(description = "The one that drains") @NotNull @Min(0)
            Long generation,

            @Schema(
                    description =
                            "The step before which the program is held. Leave it out if the program cannot stop at an agreed step")
            @Min(0)
            @Nullable
            Long step,

            @Schema(description = "Whether the program has stopped") @Nullable
            Boolean stopped) {}

    record CheckResult(
            @Size(max = 128) @Nullable String incarnation,
            @NotNull Boolean passed,

            @Schema(description = "The end of the check's output") @Size(max = LONGEST_TEXT) @Nullable
            String lastLines) {}

    record StacksRequest(
            @Size(max = 128) @Nullable String incarnation,
            @NotNull @Size(max = LONGEST_TEXT) String stacks) {}

    LauncherController(MemberCalls calls) {
        this.calls = calls;
    }

    @Operation(
            summary = "Report that a member is being pre-empted",
            description =
                    "Starts a drain, if all members take part in drains. The member leaves once its program has stopped.")
    @Conflicts(SUPERSEDED)
    @PostMapping("/preemption")
    HeartbeatView preempt(
            @PathVariable String job, @PathVariable String name, @Valid @RequestBody PreemptionRequest request) {
        return calls.tell(job, name, request.incarnation(), roster -> roster.preempt(name, request.incarnation()));
    }

    @Operation(
            summary = "Answer a drain",
            description =
                    "At the notice DRAIN a member offers a step. It calls again when its program has stopped, and the generation ends once all have.")
    @Conflicts(SUPERSEDED)
    @PostMapping("/drain")
    HeartbeatView answerDrain(
            @PathVariable String job, @PathVariable String name, @Valid @RequestBody DrainAnswer answer) {
        boolean stopped = requireNonNullElse(answer.stopped(), false);
        return calls.tell(
                job,
                name,
                answer.incarnation(),
                roster -> roster.answerDrain(name, answer.incarnation(), answer.generation(), answer.step(), stopped));
    }

    @Operation(
            summary = "Report a check of a member's node",
            description = "A member whose node fails leaves, and a spare takes its place.")
    @Conflicts(SUPERSEDED)
    @PostMapping("/checks")
    HeartbeatView reportCheck(
            @PathVariable String job, @PathVariable String name, @Valid @RequestBody CheckResult result) {
        String output = requireNonNullElse(result.lastLines(), "");
        return calls.tell(
                job,
                name,
                result.incarnation(),
                roster -> roster.checked(name, result.incarnation(), result.passed(), output));
    }

    @Operation(
            summary = "Send the stacks of a hung program",
            description = "The hang's incident keeps the first that come from a member that it names.")
    @Conflicts(SUPERSEDED)
    @PostMapping("/stacks")
    HeartbeatView sendStacks(
            @PathVariable String job, @PathVariable String name, @Valid @RequestBody StacksRequest request) {
        return calls.tell(
                job,
                name,
                request.incarnation(),
                roster -> roster.showStacks(name, request.incarnation(), request.stacks()));
    }
}
