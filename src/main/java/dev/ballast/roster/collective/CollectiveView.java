package dev.ballast.roster.collective;

import com.fasterxml.jackson.annotation.JsonRawValue;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One barrier, all-gather or all-reduce. */
public record CollectiveView(
        String name,
        long generation,
        CollectiveGroup group,
        CollectiveOperation operation,
        @Nullable Reduction reduce,
        CollectiveState state,
        @Schema(description = "Ranks in the group") int size,

        @Schema(description = "The ranks that have not contributed")
        List<Integer> missing,

        String summary,

        Instant startedAt,

        @Schema(
                description = "Once it is DONE: the values in rank order, or the reduced array. Lists leave it out",
                implementation = Object.class)
        @JsonRawValue
        @Nullable
        String result) {}
