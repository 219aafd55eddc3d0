package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;

/** A job, and how each feature that it uses is doing. */
@Schema(name = "Job")
public record JobView(String name, String description, Instant createdAt, List<FeatureStatus> features) {}
