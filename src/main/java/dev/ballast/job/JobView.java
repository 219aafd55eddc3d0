package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A job, and how each feature that it uses is doing. */
@Schema(name = "Job")
public record JobView(
        String name,
        String description,
        Instant createdAt,
        Map<String, String> labels,

        @Schema(description = "Null when the server's setting holds") @Nullable
        Duration expireAfter,

        @Schema(description = "Set once its roster and its federation have ended") @Nullable
        JobOutcome outcome,

        @Schema(description = "Whether any feature has a concern")
        boolean attention,

        List<FeatureStatus> features) {}
