package dev.ballast.experts.ranks;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.platform.Scope;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.tags.Tag;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@Tag(name = "Experts")
@RestController
@RequestMapping("/api/v1/jobs/{job}/experts")
class RankController {
    private final Ranks ranks;
    private final LongPolls polls;

    @Schema(example = "{\"incarnation\": \"7f3a9c\"}")
    record RankArrival(
            @Schema(description = "Any text that is new each time the rank's process starts")
            @Size(min = 1, max = 128)
            @Nullable
            String incarnation) {}

    RankController(Ranks ranks, LongPolls polls) {
        this.ranks = ranks;
        this.polls = polls;
    }

    @Operation(
            summary = "Announce a rank's process",
            description =
                    "Call it at start-up. The reply is the rank's whole live placement, with sources that hold those experts now. "
                            + "A new incarnation voids what the rank had staged.")
    @Conflicts("The incarnation was superseded")
    @PutMapping("/ranks/{rank}")
    Instruction arrive(
            @PathVariable String job,
            @PathVariable @Parameter(example = "0") int rank,
            @Valid @RequestBody RankArrival arrival) {
        return ranks.arrive(ExpertJob.scope(job), rank, arrival.incarnation());
    }

    @Operation(
            summary = "Get a rank's instruction",
            description = "`wait` holds the reply until there is something to do.")
    @GetMapping("/ranks/{rank}/instruction")
    DeferredResult<Instruction> instruction(
            @PathVariable String job,
            @PathVariable @Parameter(example = "0") int rank,
            @RequestParam(required = false)
                    @Parameter(
                            description =
                                    "The version that the rank runs on. If another is live, the reply holds that one whole")
                    @Nullable
                    Long placementVersion,
            @RequestParam(required = false) @Nullable Duration wait) {
        Scope scope = ExpertJob.scope(job);
        return polls.await(
                Instructions.topic(scope, rank),
                wait,
                () -> ranks.instruction(scope, rank, placementVersion),
                Instruction::isNews);
    }

    @Operation(
            summary = "Acknowledge an instruction",
            description =
                    "The last `STAGED` commits the rearrangement, and a `FAILED` before that aborts it. A retry changes nothing.")
    @Conflicts("The phase does not fit the rearrangement's state, or the incarnation was superseded")
    @PostMapping("/rearrangements/{id}/acks")
    AckReceipt acknowledge(
            @PathVariable String job,
            @PathVariable @Parameter(example = "1") long id,
            @Valid @RequestBody Acknowledgement ack) {
        return ranks.acknowledge(ExpertJob.scope(job), id, ack);
    }

    @Operation(
            summary = "Show a rearrangement rank by rank",
            description = "The last word of each rank that takes part.")
    @GetMapping("/rearrangements/{id}/acks")
    List<RankProgress> progress(@PathVariable String job, @PathVariable @Parameter(example = "1") long id) {
        return ranks.progress(job, id);
    }
}
