package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.Size;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What to change of a job. What is left out stays as it is. */
record JobRequest(
        @Size(max = 1000) @Nullable String description,

        @Schema(description = "Labels to set. A null value removes its label") @Nullable
        Map<String, @Nullable String> labels,

        @Schema(
                description =
                        "How long after its last event the job is deleted, once it has ended. `0s` is never. Only an operator may set it")
        @Nullable
        Duration expireAfter) {
    static final JobRequest NOTHING = new JobRequest(null, null, null);
}
