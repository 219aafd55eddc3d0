package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.tags.Tag;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@Tag(name = "Roles")
@RestController
@RequestMapping("/api/v1/jobs/{job}/roster")
class RosterController {
    private final Rosters rosters;

    @Schema(example = "{\"generation\": 0, \"reason\": \"worker 3 ran out of memory\"}")
    record RegroupRequest(
            @Schema(description = "The generation to end") @NotNull @Min(0)
            Long generation,

            @Schema(description = "For the job's history") @Size(max = 1000) @Nullable
            String reason) {}

    @Schema(example = "{\"generation\": 1}")
    record CloseRosterRequest(
            @Schema(description = "The roster's latest generation") @NotNull @Min(0)
            Long generation) {}

    RosterController(Rosters rosters) {
        this.rosters = rosters;
    }

    @Operation(
            summary = "Declare or resize a roster",
            description =
                    "Creates the job if need be. A running generation that no longer fits is ended, and the next forms from its members.")
    @Conflicts("The mode would change under members that are present")
    @PutMapping
    RosterView declare(@PathVariable String job, @Valid @RequestBody RosterRequest request) {
        return rosters.declare(job, request);
    }

    @Operation(summary = "Show a roster", description = "Names who has come, who is missing and who went silent.")
    @GetMapping
    RosterView show(@PathVariable String job) {
        return rosters.show(job);
    }

    @Operation(
            summary = "Start the next generation",
            description =
                    "Ends the given generation if it still runs, so many members that ask at once cause one restart.")
    @Conflicts("That generation has not formed yet")
    @PostMapping("/regroup")
    RosterView regroup(@PathVariable String job, @Valid @RequestBody RegroupRequest request) {
        return rosters.regroup(
                job, request.generation(), requireNonNullElse(request.reason(), "a regroup was asked for"));
    }

    @Operation(
            summary = "End the run",
            description =
                    "All members become FINISHED. Members that register later start another run under the same job.")
    @Conflicts("The roster is at another generation")
    @PostMapping("/close")
    RosterView close(@PathVariable String job, @Valid @RequestBody CloseRosterRequest request) {
        return rosters.close(job, request.generation());
    }
}
