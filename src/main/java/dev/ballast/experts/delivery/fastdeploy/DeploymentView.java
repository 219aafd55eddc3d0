package dev.ballast.experts.delivery.fastdeploy;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** A FastDeploy deployment, as last seen. It never holds the credentials. */
@Schema(name = "FastDeployDeployment")
public record DeploymentView(
        DeploymentSettings settings,
        @Schema(description = "The coordinator's status") EngineStatus status,

        @Schema(description = "Whether a clear is still to be sent")
        boolean clearPending,

        @Schema(description = "Whether all is staged, and the switch call is held until it is released")
        boolean switchHeld,

        @Schema(description = "Whether the switch call of the last round was sent")
        boolean switchSent,

        List<InstanceView> instances) {}
