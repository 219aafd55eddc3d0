package dev.ballast.experts.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.formats.placements.PlacementExport;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import jakarta.validation.Valid;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ContentDisposition;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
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
@RequestMapping("/api/v1/jobs/{job}/experts")
class RearrangementController {
    private static final String FORMATS = "json, sglang, vllm-ascend, trtllm or fastdeploy";
    private static final String ID = "The `id` in the reply to a trigger or a rollback. All jobs draw on one count";

    private final Rearrangements rearrangements;
    private final LongPolls polls;

    RearrangementController(Rearrangements rearrangements, LongPolls polls) {
        this.rearrangements = rearrangements;
        this.polls = polls;
    }

    @Operation(
            summary = "Trigger a rearrangement, or a dry run",
            description =
                    "Plans from the open window and closes it. Replies once the ranks are told to stage, or with state `SKIPPED` "
                            + "and the reason when no move pays. With `deadRanks` or `ranks` it plans around dead ranks or for another number of ranks.")
    @Conflicts("Another rearrangement is in flight")
    @PostMapping("/rearrangements")
    RearrangementView trigger(
            @PathVariable String job,
            @Valid @RequestBody(required = false) @Nullable TriggerRequest request,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key) {
        return rearrangements.trigger(job, requireNonNullElse(request, TriggerRequest.DEFAULT), key);
    }

    @Operation(summary = "List rearrangements", description = "Newest first, with proposals and skipped triggers.")
    @GetMapping("/rearrangements")
    Page<RearrangementView> list(@PathVariable String job, Paging paging) {
        return rearrangements.list(job, paging);
    }

    @Operation(
            summary = "Show a rearrangement",
            description = "With the ranks that it waits for. `wait` holds the reply until it is no longer in flight.")
    @GetMapping("/rearrangements/{id}")
    DeferredResult<RearrangementView> show(
            @PathVariable String job,
            @PathVariable @Parameter(description = ID) long id,
            @RequestParam(required = false) @Nullable Duration wait) {
        return polls.await(
                Topic.all(ExpertJob.scope(job)),
                wait,
                () -> rearrangements.show(job, id),
                shown -> !shown.state().isInFlight());
    }

    @Operation(
            summary = "Show a rearrangement's matrices",
            description = "Its loads, both placements, the load on each rank, and balance against moves.")
    @GetMapping("/rearrangements/{id}/plan")
    PlanView plan(@PathVariable String job, @PathVariable @Parameter(description = ID) long id) {
        return rearrangements.plan(job, id);
    }

    @Operation(
            summary = "Download a rearrangement as an engine's file",
            description = "By default FastDeploy's `rearrange-experts.json`.")
    @GetMapping("/rearrangements/{id}/file")
    ResponseEntity<byte[]> download(
            @PathVariable String job,
            @PathVariable @Parameter(description = ID) long id,
            @RequestParam(defaultValue = "fastdeploy") @Parameter(description = FORMATS) String format) {
        PlacementFormat wanted = PlacementFormat.parse(format);
        return file(wanted, rearrangements.export(job, id, wanted));
    }

    @Operation(
            summary = "Download the live placement as an engine's file",
            description = "For engines that read one at start-up.")
    @GetMapping("/placement/file")
    ResponseEntity<byte[]> downloadLive(
            @PathVariable String job, @RequestParam @Parameter(description = FORMATS) String format) {
        PlacementFormat wanted = PlacementFormat.parse(format);
        return file(wanted, rearrangements.exportLive(job, wanted));
    }

    @Operation(
            summary = "Apply a proposal",
            description = "Starts what a dry run proposed. Applying it again changes nothing.")
    @Conflicts("Its starting placement is no longer live, it has ended, or another is in flight")
    @PostMapping("/rearrangements/{id}/apply")
    RearrangementView apply(@PathVariable String job, @PathVariable @Parameter(description = ID) long id) {
        return rearrangements.apply(job, id);
    }

    @Operation(
            summary = "Cancel a rearrangement",
            description = "Possible until the last rank has staged. The ranks are told to `ABORT`.")
    @Conflicts("It is committed, or has ended")
    @PostMapping("/rearrangements/{id}/cancel")
    RearrangementView cancel(@PathVariable String job, @PathVariable @Parameter(description = ID) long id) {
        return rearrangements.cancel(job, id);
    }

    @Operation(
            summary = "Roll a rearrangement back",
            description =
                    "Starts a new one, back to the placement that this one replaced. It is never skipped. Under `ENGINE` it is for this one's replica.")
    @Conflicts("It replaced no placement, that placement needs ranks that are gone, or another is in flight")
    @PostMapping("/rearrangements/{id}/rollback")
    RearrangementView rollback(
            @PathVariable String job,
            @PathVariable @Parameter(description = ID) long id,
            @RequestParam(defaultValue = "false") @Parameter(description = "Only propose it, to see its cost")
                    boolean dryRun,
            @RequestParam(defaultValue = "true")
                    @Parameter(description = "Pause automatic triggers, which would undo it")
                    boolean pause,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key) {
        return rearrangements.rollback(job, id, dryRun, pause, key);
    }

    private static ResponseEntity<byte[]> file(PlacementFormat format, PlacementExport export) {
        return ResponseEntity.ok()
                .contentType(MediaType.parseMediaType(format.mediaType()))
                .header(
                        HttpHeaders.CONTENT_DISPOSITION,
                        ContentDisposition.attachment()
                                .filename(format.fileName())
                                .build()
                                .toString())
                .body(format.write(export));
    }
}
