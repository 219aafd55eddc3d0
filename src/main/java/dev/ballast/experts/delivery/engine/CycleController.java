package dev.ballast.experts.delivery.engine;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import org.springframework.ui.ModelMap;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

/** What engines call. */
@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/replicas/{replica}")
class CycleController {
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);
    private static final String WAIT =
            "How long the engine can wait. A plan that takes longer is the answer to its next cycle";

    private final Cycles cycles;

    CycleController(Cycles cycles) {
        this.cycles = cycles;
    }

    @Operation(
            operationId = "replicaAnswer",
            summary = "Send a replica's cycle, and get its next placement",
            description =
                    "For `ENGINE` delivery. The placement that is sent is the truth. The first answer is stored, so every rank and every retry gets the same.")
    @Conflicts(
            "The job has another delivery, model or phase, the replica has gone on to a later cycle, or the incarnation was superseded")
    @PutMapping("/cycles/{cycle}")
    DeferredResult<CycleAnswer> answer(
            @PathVariable String job,
            @PathVariable String replica,
            @PathVariable long cycle,
            @RequestParam(defaultValue = "20s")
                    @Parameter(description = WAIT, schema = @Schema(type = "string", defaultValue = "20s"))
                    Duration wait,
            @Valid @RequestBody CycleRequest request,
            @Parameter(hidden = true) ModelMap model) {
        if (cycle < 0) {
            throw Refusal.invalid("the cycle is %d; count them from 0 or 1", cycle);
        }
        // Spring keeps the body's validation here, and so its steps, until the reply is sent.
        model.clear();
        return reply(
                new Cycles.Question(job, replica, cycle, request.incarnation(), request.form()),
                request::resolve,
                wait);
    }

    @Operation(
            summary = "Get a placement for a replica to start on",
            description =
                    "It is to load its weights into this. If `changedLayers` is empty, Ballast has none for it, and it keeps its own start-up layout.")
    @Conflicts("The job has another delivery, model or phase, or the incarnation has sent cycles or was superseded")
    @PutMapping("/start")
    DeferredResult<CycleAnswer> start(
            @PathVariable String job,
            @PathVariable String replica,
            @RequestParam(defaultValue = "20s")
                    @Parameter(description = WAIT, schema = @Schema(type = "string", defaultValue = "20s"))
                    Duration wait,
            @Valid @RequestBody StartRequest request) {
        return reply(
                new Cycles.Question(job, replica, Replica.START, request.incarnation(), request.form()),
                request::resolve,
                wait);
    }

    private DeferredResult<CycleAnswer> reply(
            Cycles.Question asked, Function<ExpertSettings, Cycle> request, Duration wait) {
        Names.check("replica", asked.replica());
        if (wait.compareTo(LONGEST_WAIT) > 0) {
            throw Refusal.invalid(
                    "wait=%s is past the limit; ask for %s or less",
                    Durations.format(wait), Durations.format(LONGEST_WAIT));
        }
        // The cycle keeps its own deadline, so that its answer is stored before it is sent.
        DeferredResult<CycleAnswer> reply = new DeferredResult<>(-1L);
        cycles.answer(asked, request, wait).thenAccept(reply::setResult).exceptionally(failure -> {
            reply.setErrorResult(
                    failure instanceof CompletionException ? requireNonNullElse(failure.getCause(), failure) : failure);
            return null;
        });
        return reply;
    }
}
