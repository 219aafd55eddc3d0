package dev.ballast.experts.delivery.fastdeploy;

import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One FastDeploy instance. */
@Schema(name = "FastDeployInstance")
public record InstanceView(
        String address,
        @Schema(description = "The sum of its counters") long tokens,

        @Schema(description = "When its counters last changed") @Nullable
        Instant countedAt,

        @Schema(description = "Its staging from disk, by tensor-parallel rank: 0 unfinished, 1 staged, -1 failed")
        List<Integer> loadResults,

        @Schema(description = "Why the last call failed") @Nullable
        String fault) {}
