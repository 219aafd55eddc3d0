package dev.ballast.roster.web;

import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.members.Shortfall;
import dev.ballast.roster.rules.supervision.Failure;
import dev.ballast.roster.rules.supervision.Goodput;
import dev.ballast.roster.rules.supervision.Outcome;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A roster's status. */
public record RosterView(
        RosterState state,

        @Schema(description = "The latest that has formed; 0 before the first")
        long generation,

        @Schema(description = "When the present wait or run began")
        Instant since,

        String summary,

        @Schema(description = "What needs an operator's attention")
        List<String> concerns,

        @Schema(description = "Who has come and is still here, spares included")
        List<String> present,

        @Schema(description = "What the next generation still needs")
        List<Shortfall> missing,

        @Schema(description = "Members of the last generation, and expected names, that are not here")
        List<String> absent,

        List<String> silent,
        List<String> spares,
        @Nullable Instant lastCallEndsAt,

        @Schema(description = "When the run's first generation formed") @Nullable
        Instant startedAt,

        @Nullable Instant endedAt,

        @Schema(description = "Null until the run has ended") @Nullable
        Outcome outcome,

        @Schema(description = "The run's latest failure: of those that came together, the one that caused the others")
        @Nullable
        Failure failure,

        @Schema(description = "By member, how its program last ended")
        Map<String, Integer> exitStatuses,

        @Schema(description = "The furthest that the latest generation has reported") @Nullable
        Long step,

        @Schema(description = "When steps stand still, the members furthest behind")
        List<String> hung,

        @Schema(description = "Members whose own compute holds up the others")
        List<String> stragglers,

        @Schema(description = "Of the run, from its first generation") @Nullable
        Goodput goodput,

        @Schema(description = "Hosts that keep failing, whose workers give way to spares")
        List<String> failingHosts,

        @Schema(description = "Hosts whose members get no place")
        List<String> cordoned,

        @Schema(description = "Whether members are refused until the roster is reopened")
        boolean closed,

        RosterSettings spec) {}
