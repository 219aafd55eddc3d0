package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.roster.rules.supervision.FailureReport;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;

record FailureRequest(
        @Size(max = 128) @Nullable String incarnation,

        @Schema(description = "The one that the program ran in") @NotNull @Min(0)
        Long generation,

        @Schema(description = "Rises with each failure of this incarnation, so that a retry counts once") @Nullable
        Long sequence,

        @Nullable Integer exitStatus,

        @Schema(description = "Whether the program was stopped because it hung") @Nullable
        Boolean hung,

        @Schema(description = "The end of its error output. The last 4,000 characters are kept")
        @Size(max = 65_536)
        @Nullable
        String lastLines,

        @Schema(description = "RESTART_ALL by default") FailureReport.@Nullable Next next,

        @Schema(description = "Dismiss the member when more failures than this, within an hour, are its own")
        @Min(0)
        @Nullable
        Integer maxFailures) {

    FailureReport toReport() {
        return new FailureReport(
                generation,
                sequence,
                exitStatus,
                requireNonNullElse(hung, false),
                requireNonNullElse(lastLines, ""),
                requireNonNullElse(next, FailureReport.Next.RESTART_ALL),
                maxFailures);
    }
}
