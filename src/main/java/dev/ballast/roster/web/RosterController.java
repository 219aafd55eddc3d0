package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.rules.supervision.GenerationSummary;
import dev.ballast.roster.rules.supervision.Incident;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PatchMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/roster")
class RosterController {
    private final Rosters rosters;
    private final RosterDeclarations declarations;
    private final GenerationHistory history;

    record RegroupRequest(
            @Schema(description = "The generation to end") @NotNull @Min(0)
            Long generation,

            @Schema(description = "For the job's history") @Size(max = 1000) @Nullable
            String reason) {}

    record CloseRosterRequest(
            @Schema(description = "The roster's latest generation") @NotNull @Min(0)
            Long generation,

            @Schema(description = "Refuse members until the roster is reopened, so that restarted pods run nothing")
            @Nullable
            Boolean stayClosed) {}

    record ResizeRequest(
            @NotNull @Min(1) @Max(RosterRequest.LARGEST) Integer minWorkers,
            @NotNull @Min(1) @Max(RosterRequest.LARGEST) Integer maxWorkers) {}

    RosterController(Rosters rosters, RosterDeclarations declarations, GenerationHistory history) {
        this.declarations = declarations;
        this.history = history;
        this.rosters = rosters;
    }

    @Operation(
            summary = "Declare a roster",
            description =
                    "Creates the job if need be. What is left out takes its default. A running generation that no longer fits is drained, and the next forms from its members.")
    @Conflicts("The mode would change under members that are present")
    @PutMapping
    RosterView declare(@PathVariable String job, @Valid @RequestBody RosterRequest request) {
        return declarations.declare(job, request);
    }

    @Operation(
            summary = "Resize a roster",
            description = "The same as a PATCH of the two sizes, for clients that cannot send one.")
    @PostMapping("/resize")
    RosterView resize(@PathVariable String job, @Valid @RequestBody ResizeRequest request) {
        return declarations.amend(job, RosterRequest.ofWorkers(request.minWorkers(), request.maxWorkers()));
    }

    @Operation(
            summary = "Change some of a roster's settings",
            description = "What is left out stays as it is. Members that still declare the old sizes are admitted.")
    @Conflicts("The mode would change under members that are present")
    @PatchMapping
    RosterView amend(@PathVariable String job, @Valid @RequestBody RosterRequest changes) {
        return declarations.amend(job, changes);
    }

    @Operation(
            summary = "Show a roster",
            description = "Names who has come, who is missing, silent, hung or slow, and how the run ended.")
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
                    "After a drain, if the members take part in one, all become FINISHED and the outcome is CANCELLED. Unless it stays closed, members that register later start another run.")
    @Conflicts("The roster is at another generation")
    @PostMapping("/close")
    RosterView close(@PathVariable String job, @Valid @RequestBody CloseRosterRequest request) {
        return rosters.close(job, request.generation(), requireNonNullElse(request.stayClosed(), false));
    }

    @Operation(summary = "Reopen a closed roster", description = "The next member to come starts another run.")
    @PostMapping("/reopen")
    RosterView reopen(@PathVariable String job) {
        return rosters.reopen(job);
    }

    @Operation(
            summary = "Cordon a host",
            description = "Its members get no place. A generation that runs on it is drained, and spares step in.")
    @PutMapping("/cordons/{host}")
    RosterView cordon(@PathVariable String job, @PathVariable String host) {
        return rosters.cordon(job, host, true);
    }

    @Operation(summary = "Lift a cordon", description = "The host's members can be given a place again.")
    @DeleteMapping("/cordons/{host}")
    RosterView uncordon(@PathVariable String job, @PathVariable String host) {
        return rosters.cordon(job, host, false);
    }

    @Operation(
            summary = "List a roster's generations",
            description = "Newest first, each with how it ended and where its time went.")
    @GetMapping("/generations")
    Page<GenerationSummary> generations(@PathVariable String job, Paging paging) {
        return history.list(job, paging);
    }

    @Operation(
            summary = "List a roster's incidents",
            description =
                    "Newest first, each with its member, rank, reason and the time that it cost. The last 1,000 are kept.")
    @GetMapping("/incidents")
    Page<Incident> incidents(@PathVariable String job, Paging paging) {
        return history.incidents(job, paging);
    }

    @Operation(summary = "Get a generation's rank table", description = "Who had which rank, and at which endpoint.")
    @GetMapping("/generations/{number}/ranks")
    GenerationHistory.RankTable ranks(@PathVariable String job, @PathVariable long number) {
        return history.ranks(job, number);
    }
}
