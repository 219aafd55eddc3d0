package dev.ballast.experts.delivery.engine;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import java.time.Duration;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/replicas")
class ReplicaController {
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

    private final Replicas replicas;

    ReplicaController(Replicas replicas) {
        this.replicas = replicas;
    }

    @Operation(
            summary = "Send a replica's cycle, and get its next placement",
            description =
                    "For `ENGINE` delivery. The placement that is sent is the truth. The first answer is stored, so every rank and every retry gets the same.")
    @Conflicts(
            "The job has another delivery, the replica has gone on to a later cycle, or the incarnation was superseded")
    @PutMapping("/{replica}/cycles/{cycle}")
    CycleAnswer answer(
            @PathVariable String job,
            @PathVariable String replica,
            @PathVariable long cycle,
            @RequestParam(defaultValue = "20s")
                    @Parameter(
                            description =
                                    "How long the engine can wait. A plan that takes longer is the answer to its next cycle",
                            schema = @Schema(type = "string", defaultValue = "20s"))
                    Duration wait,
            @Valid @RequestBody CycleRequest request) {
        if (wait.compareTo(LONGEST_WAIT) > 0) {
            throw Refusal.invalid(
                    "wait=%s is past the limit; ask for %s or less",
                    Durations.format(wait), Durations.format(LONGEST_WAIT));
        }
        if (cycle < 0) {
            throw Refusal.invalid("the cycle is %d; count them from 0 or 1", cycle);
        }
        return replicas.answer(job, replica, cycle, request, wait);
    }

    @Operation(
            summary = "List a job's replicas",
            description = "Each with its last answer, and its predicted and real balance.")
    @GetMapping
    List<ReplicaView> list(@PathVariable String job) {
        return replicas.list(job);
    }

    @Operation(
            summary = "Forget a replica",
            description = "For one that has gone. It is forgotten anyway after `replicaTimeout`.")
    @DeleteMapping("/{replica}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void forget(@PathVariable String job, @PathVariable String replica) {
        replicas.forget(job, replica);
    }
}
