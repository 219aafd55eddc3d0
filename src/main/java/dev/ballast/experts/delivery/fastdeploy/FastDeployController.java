package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.delivery.fastdeploy.Deployments.Statistics;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import jakarta.validation.Valid;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/fastdeploy")
class FastDeployController {
    private static final String NOT_CONNECTED = "No addresses have been given";

    private final Deployments deployments;

    FastDeployController(Deployments deployments) {
        this.deployments = deployments;
    }

    @Operation(
            summary = "Give the deployment's addresses and credentials",
            description =
                    "Ballast starts to poll it. Only the operator may do this, and the credentials are never returned.")
    @Conflicts("The job has another delivery, or a rearrangement is in flight")
    @PutMapping
    DeploymentView connect(@PathVariable String job, @Valid @RequestBody DeploymentRequest request) {
        Caller.requireOperator("set addresses that Ballast will call");
        return deployments.connect(job, request.settings(), request.credentials());
    }

    @Operation(
            summary = "Show the deployment",
            description = "The coordinator's status, and each instance's counters, staging and faults.")
    @Conflicts(NOT_CONNECTED)
    @GetMapping
    DeploymentView show(@PathVariable String job) {
        return deployments.show(job);
    }

    @Operation(
            summary = "Show FastDeploy's token statistics",
            description = "For each instance and in total, as last polled.")
    @Conflicts(NOT_CONNECTED)
    @GetMapping("/statistics")
    Statistics statistics(@PathVariable String job) {
        return deployments.statistics(job);
    }

    @Operation(
            summary = "Clear FastDeploy's token statistics",
            description =
                    "So that its next plan reflects only new traffic. During a round the clear waits for the round's end.")
    @Conflicts(NOT_CONNECTED)
    @PostMapping("/clear")
    DeploymentView clear(@PathVariable String job) {
        return deployments.clear(job);
    }

    @Operation(
            summary = "Release a held switch",
            description =
                    "With `holdSwitch`: call it once traffic is drained. The switch call goes out when every rank has staged.")
    @Conflicts("No switch call is due")
    @PostMapping("/switch")
    DeploymentView releaseSwitch(@PathVariable String job) {
        return deployments.releaseSwitch(job);
    }
}
