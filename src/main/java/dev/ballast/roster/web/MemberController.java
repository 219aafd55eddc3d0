package dev.ballast.roster.web;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.paddle.EnvWriter;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.store.RosterStore;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.validation.Valid;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1/jobs/{job}/roster/members")
class MemberController {
    private static final String AFTER = "Wait for a generation later than this one";
    private static final String SUPERSEDED = "The incarnation was superseded";

    private final Rosters rosters;
    private final MemberCalls calls;
    private final LongPolls polls;

    MemberController(Rosters rosters, MemberCalls calls, LongPolls polls) {
        this.calls = calls;
        this.rosters = rosters;
        this.polls = polls;
    }

    @Operation(summary = "List a roster's members", description = "By name, those that have gone included.")
    @GetMapping
    Page<MemberSummary> list(@PathVariable String job, Paging paging) {
        return rosters.members(job, paging);
    }

    @Operation(
            summary = "Register a member",
            description =
                    "Repeating it only renews the lease. A new incarnation or endpoint under the same name keeps the rank and starts a new generation.")
    @Conflicts(
            "Another member has the endpoint or the index, or disagrees on a list or a size; or the incarnation was superseded")
    @PutMapping("/{name}")
    MemberView register(
            @PathVariable String job,
            @PathVariable String name,
            @Valid @RequestBody MemberRequest request,
            HttpServletRequest http) {
        return rosters.join(job, name, request, http.getRemoteAddr());
    }

    @Operation(
            summary = "Get a member's role",
            description =
                    "With `wait`, answers once the member is assigned, has to check its node, or is out of the roster. It renews no lease.")
    @GetMapping("/{name}")
    DeferredResult<MemberView> show(
            @PathVariable String job,
            @PathVariable String name,
            @RequestParam(required = false) @Nullable Duration wait,
            @Parameter(description = AFTER) @RequestParam(defaultValue = "0") long after) {

        return polls.await(topic(job, name), wait, () -> rosters.member(job, name), member -> settled(member, after));
    }

    @Operation(
            summary = "Get a member's environment for a shell",
            description = "As quoted `export` lines for `eval`. With `wait`, answers once the member is assigned.")
    @Conflicts("The member is not assigned; the detail says who is missing")
    @ApiResponse(responseCode = "200", content = @Content(mediaType = "text/plain", schema = @Schema(type = "string")))
    @GetMapping("/{name}/env")
    DeferredResult<ResponseEntity<String>> exports(
            @PathVariable String job,
            @PathVariable String name,
            @RequestParam(required = false) @Nullable Duration wait,
            @Parameter(description = AFTER) @RequestParam(defaultValue = "0") long after) {
        DeferredResult<ResponseEntity<String>> reply = new DeferredResult<>(-1L);
        DeferredResult<MemberView> poll = show(job, name, wait, after);
        poll.setResultHandler(result -> {
            if (!(result instanceof MemberView member)) {
                reply.setErrorResult(requireNonNull(result));
            } else if (member.env() == null || member.generation() <= after) {
                reply.setErrorResult(Refusal.conflict(
                        "member %s is %s and has no new environment: %s", name, member.state(), member.summary()));
            } else {
                reply.setResult(
                        ResponseEntity.ok().contentType(MediaType.TEXT_PLAIN).body(EnvWriter.exports(member.env())));
            }
        });
        return reply;
    }

    @Operation(
            summary = "Renew a member's lease, and report its progress",
            description =
                    "The reply tells whether its generation still runs. A member that is SILENT must register again. With `wait`, which should be well within the lease, it is held until the state, the generation or the notice differs from the one sent.")
    @Conflicts(SUPERSEDED)
    @PostMapping("/{name}/heartbeat")
    DeferredResult<HeartbeatView> heartbeat(
            @PathVariable String job,
            @PathVariable String name,
            @Valid @RequestBody(required = false) @Nullable HeartbeatRequest request,
            @RequestParam(required = false) @Nullable Duration wait) {
        HeartbeatRequest known = requireNonNullElse(request, HeartbeatRequest.EMPTY);
        // Only the call is a sign of life: the member may die while its reply is held.
        calls.beat(job, name, known);
        return polls.await(topic(job, name), wait, () -> calls.standing(job, name, known.incarnation()), known::isNews);
    }

    @Operation(
            summary = "Report that a member's program has failed",
            description =
                    "Starts a roll call of the members that confirm, after which one member is blamed. The reply is that of a heartbeat.")
    @Conflicts("That generation has not formed yet, or the incarnation was superseded")
    @PostMapping("/{name}/failures")
    HeartbeatView fail(
            @PathVariable String job, @PathVariable String name, @Valid @RequestBody FailureRequest request) {
        return calls.tell(
                job,
                name,
                request.incarnation(),
                roster -> roster.fail(name, request.incarnation(), request.toReport()));
    }

    @Operation(
            summary = "Leave the roster",
            description =
                    "The others regroup without this member, unless it has finished. Its place is remembered. Leaving again changes nothing.")
    @Conflicts(SUPERSEDED)
    @DeleteMapping("/{name}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void leave(
            @PathVariable String job,
            @PathVariable String name,
            @Parameter(description = "Leave only if the member is still this process")
                    @RequestParam(required = false)
                    @Nullable
                    String incarnation,
            @Parameter(description = "Its work is done, so the others run on to their own end")
                    @RequestParam(defaultValue = "false")
                    boolean finished,
            @Parameter(description = "Its program's. 0 means finished, and any other a failure")
                    @RequestParam(required = false)
                    @Nullable
                    Integer exitStatus,
            @Parameter(
                            description =
                                    "The program was told to stop, so its exit status means neither, and the time lost is charged to PREEMPTED")
                    @RequestParam(defaultValue = "false")
                    boolean stopped) {
        calls.leave(job, name, incarnation, finished, exitStatus, stopped);
    }

    private static Topic topic(String job, String name) {
        return new Topic(RosterStore.scope(job), Names.check("member", name));
    }

    private static boolean settled(MemberView member, long after) {
        return !member.state().present()
                || member.checkDue()
                || (member.state() == MemberState.ASSIGNED && member.generation() > after);
    }
}
