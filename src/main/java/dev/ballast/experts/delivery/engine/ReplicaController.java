package dev.ballast.experts.delivery.engine;

import dev.ballast.experts.web.RearrangementView;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** What operators call. */
@RestController
@RequestMapping("/api/v1/jobs/{job}/experts")
class ReplicaController {
    private final Replicas replicas;

    /** A replica's own settings. */
    record ReplicaSettings(
            @Schema(description = "Null follows the job") @Nullable
            Boolean shadow) {}

    ReplicaController(Replicas replicas) {
        this.replicas = replicas;
    }

    @Operation(
            summary = "Show a job's fleet",
            description = "Its replicas, those with a mode of their own, and those that were refused.")
    @GetMapping("/fleet")
    FleetView fleet(@PathVariable String job) {
        return replicas.fleet(job);
    }

    @Operation(
            summary = "List a job's replicas",
            description = "Each with its last answer, and its predicted and real balance.")
    @GetMapping("/replicas")
    List<ReplicaView> list(@PathVariable String job) {
        return replicas.list(job);
    }

    @Operation(summary = "Show a replica", description = "As of its last cycle.")
    @GetMapping("/replicas/{replica}")
    ReplicaView show(@PathVariable String job, @PathVariable String replica) {
        return replicas.show(job, replica);
    }

    @Operation(
            summary = "Set a replica's mode",
            description = "It holds from the replica's next cycle, and may be set before its first.")
    @Conflicts("The job has another delivery")
    @PutMapping("/replicas/{replica}")
    FleetView.Mode setMode(
            @PathVariable String job, @PathVariable String replica, @RequestBody ReplicaSettings settings) {
        return replicas.setMode(job, replica, settings.shadow());
    }

    @Operation(
            summary = "Roll a replica back",
            description = "To what it held before its last move, as the answer to its next cycle.")
    @Conflicts(
            "It has made no move, its ranks have changed since, it is in shadow mode, or it has yet to show another rearrangement")
    @PostMapping("/replicas/{replica}/rollback")
    RearrangementView rollback(
            @PathVariable String job,
            @PathVariable String replica,
            @RequestParam(defaultValue = "false") @Parameter(description = "Only propose it, to see its cost")
                    boolean dryRun,
            @RequestParam(defaultValue = "true")
                    @Parameter(description = "Pause automatic triggers, which would undo it")
                    boolean pause) {
        return replicas.rollback(job, replica, dryRun, pause);
    }

    @Operation(
            summary = "Forget a replica",
            description = "For one that has gone. It is forgotten anyway after `replicaTimeout`. Its mode stays.")
    @DeleteMapping("/replicas/{replica}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void forget(
            @PathVariable String job,
            @PathVariable String replica,
            @RequestParam(required = false)
                    @Parameter(description = "Forget it only if this is still its incarnation")
                    @Nullable
                    String incarnation) {
        replicas.forget(job, replica, incarnation);
    }
}
