package dev.ballast.federation.paddle;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.rules.Receipt;
import dev.ballast.federation.web.ClientCalls;
import dev.ballast.federation.web.Strategy;
import dev.ballast.federation.wire.FLClientInfo;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.Hidden;
import jakarta.validation.Validator;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpEntity;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

/** The clients' routes in Paddle's text. OpenAPI has one operation a route, so the JSON twins describe these. */
@Hidden
@RestController
@RequestMapping("/api/v1/jobs/{job}/federation/clients/{id}")
class PaddleTextController {
    private static final String TEXT = MediaType.TEXT_PLAIN_VALUE;

    private final ClientCalls calls;
    private final Validator validator;

    PaddleTextController(ClientCalls calls, Validator validator) {
        this.calls = calls;
        this.validator = validator;
    }

    /** An empty text is Paddle's heartbeat. With an optional RequestBody, Spring would then ignore the Content-Type. */
    @PutMapping(consumes = TEXT)
    ResponseEntity<String> register(@PathVariable String job, @PathVariable String id, HttpEntity<String> body) {
        FLClientInfo message = PaddleText.parse(requireNonNullElse(body.getBody(), ""));
        if (message.hasLocalTrainingResult()) {
            throw Refusal.invalid(
                    "a local_training_result needs its round, so that a retry cannot count twice; POST it to %s/results?round=N",
                    id);
        }
        calls.register(job, id, known -> valid(PaddleText.info(message, known)));
        return reply(id, calls.heartbeat(job, id));
    }

    @PostMapping(path = "/results", consumes = TEXT)
    ResponseEntity<String> report(
            @PathVariable String job,
            @PathVariable String id,
            @RequestParam int round,
            @RequestParam(required = false) @Nullable Integer samples,
            @RequestParam(required = false) @Nullable Double seconds,
            HttpEntity<String> body) {
        FLClientInfo message = PaddleText.parse(requireNonNullElse(body.getBody(), ""));
        Receipt receipt = calls.report(job, id, valid(PaddleText.result(message, round, samples, seconds)));
        return ResponseEntity.ok()
                .contentType(MediaType.TEXT_PLAIN)
                .header("Ballast-Outcome", receipt.outcome().name())
                .body(PaddleText.print(id, calls.heartbeat(job, id)));
    }

    @GetMapping(path = "/strategy", produces = TEXT)
    DeferredResult<ResponseEntity<String>> strategy(
            @PathVariable String job,
            @PathVariable String id,
            @RequestParam(required = false) @Nullable Duration wait) {
        return calls.poll(job, id, wait, strategy -> reply(id, strategy));
    }

    private static ResponseEntity<String> reply(String id, Strategy strategy) {
        return ResponseEntity.ok().contentType(MediaType.TEXT_PLAIN).body(PaddleText.print(id, strategy));
    }

    private <T> T valid(T value) {
        List<String> faults = validator.validate(value).stream()
                .map(fault -> "%s is '%.100s', which %s"
                        .formatted(fault.getPropertyPath(), fault.getInvalidValue(), fault.getMessage()))
                .sorted()
                .toList();
        if (!faults.isEmpty()) {
            throw Refusal.invalid("%s", String.join("; ", faults));
        }
        return value;
    }
}
