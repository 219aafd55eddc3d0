package dev.ballast.roster.rules.generations;

import dev.ballast.roster.rules.members.Role;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One process's place in its job. */
public record RoleView(
        Role role,

        @Schema(description = "Among its role. As in Paddle, heter workers are numbered on from the last worker")
        int index,

        @Schema(description = "Among workers and servers, workers first. Heter workers and coordinators have none")
        @Nullable
        Integer rank,

        @Schema(description = "Workers and servers") int size,
        int workerNum,
        int serverNum,
        int heterWorkerNum,

        @Schema(description = "Distinct hosts among the workers")
        int nodeNum,

        boolean firstWorker,

        @Schema(description = "The pipeline stage in a heter job, where workers are stage 1")
        int stage,

        @Nullable String endpoint,
        List<String> workerEndpoints,
        List<String> serverEndpoints,
        List<String> heterWorkerEndpoints,
        List<String> coordinatorEndpoints) {}
