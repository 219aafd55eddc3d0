package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.delivery.ranks.Acknowledgements.RankProgress;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import jakarta.validation.Valid;
import java.util.List;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/rearrangements/{id}/acks")
class AckController {
    private static final String ID = "The `rearrangement` in the rank's instruction";

    private final Acknowledgements acknowledgements;

    AckController(Acknowledgements acknowledgements) {
        this.acknowledgements = acknowledgements;
    }

    @Operation(
            operationId = "rankAcknowledge",
            summary = "Acknowledge an instruction",
            description =
                    "The last `STAGED` commits the rearrangement, and a `FAILED` before that aborts it. A retry changes nothing.")
    @Conflicts("The phase does not fit the rearrangement's state, or the incarnation was superseded")
    @PostMapping
    AckReceipt acknowledge(
            @PathVariable String job,
            @PathVariable @Parameter(description = ID) long id,
            @Valid @RequestBody Acknowledgement ack) {
        return acknowledgements.acknowledge(job, id, ack);
    }

    @Operation(
            operationId = "rankProgress",
            summary = "Show a rearrangement rank by rank",
            description = "The last word of each rank that takes part.")
    @GetMapping
    List<RankProgress> progress(@PathVariable String job, @PathVariable @Parameter(description = ID) long id) {
        return acknowledgements.progress(job, id);
    }
}
