package dev.ballast.experts.web;

import dev.ballast.experts.rules.Effects;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.ranks.RankCalls;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Size;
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
@RequestMapping("/api/v1/jobs/{job}/experts")
class RankController {
    private final ExpertStore store;
    private final ExpertWriter writer;
    private final LongPolls polls;

    record RankArrival(
            @Schema(description = "Any text that is new each time the rank's process starts")
            @Size(min = 1, max = 128)
            @Nullable
            String incarnation,

            @Schema(
                    description =
                            "The version that the process holds. Repeat the call with it once the placement is loaded")
            @Nullable
            Long placementVersion) {}

    RankController(ExpertStore store, ExpertWriter writer, LongPolls polls) {
        this.store = store;
        this.writer = writer;
        this.polls = polls;
    }

    @Operation(
            summary = "Announce a rank's process",
            description =
                    "Call it at start-up. The reply is the rank's whole live placement, with sources that hold those experts now. "
                            + "A new incarnation voids what the rank had staged, and the rank is nobody's source until it reports loads or names its `placementVersion`.")
    @Conflicts("The incarnation was superseded")
    @PutMapping("/ranks/{rank}")
    Instruction arrive(@PathVariable String job, @PathVariable int rank, @Valid @RequestBody RankArrival arrival) {
        return writer.changeInGroup(
                job, loaded -> RankCalls.arrive(loaded, rank, arrival.incarnation(), arrival.placementVersion()));
    }

    @Operation(
            summary = "Get a rank's instruction",
            description = "`wait` holds the reply until there is something to do.")
    @GetMapping("/ranks/{rank}/instruction")
    DeferredResult<Instruction> instruction(
            @PathVariable String job,
            @PathVariable int rank,
            @RequestParam(required = false)
                    @Parameter(
                            description =
                                    "The version that the rank runs on. If another is live, the reply holds that one whole")
                    @Nullable
                    Long placementVersion,
            @RequestParam(required = false) @Nullable Duration wait) {
        // A rank that is behind is shown its placement anyway, but that ends a wait only if it asked by version.
        return polls.await(
                new Topic(ExpertJob.scope(job), Effects.rankKey(rank)),
                wait,
                () -> store.readInGroup(job, loaded -> RankCalls.instruction(loaded, rank, placementVersion)),
                told -> told.action() != Instruction.Action.NONE
                        || (placementVersion != null && !told.layers().isEmpty()));
    }
}
