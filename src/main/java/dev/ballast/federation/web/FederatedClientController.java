package dev.ballast.federation.web;

import dev.ballast.federation.rules.ClientInfo;
import dev.ballast.federation.rules.Receipt;
import dev.ballast.federation.rules.TrainingResult;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import jakarta.validation.Valid;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1/jobs/{job}/federation/clients")
class FederatedClientController {
    private static final String DRIVEN = "A framework drives the job";

    private final ClientCalls calls;
    private final FederationViews views;

    FederatedClientController(ClientCalls calls, FederationViews views) {
        this.calls = calls;
        this.views = views;
    }

    @Operation(
            summary = "List clients",
            description = "By id, each with why the latest round did or did not choose it.")
    @GetMapping
    Page<FederatedClientView> list(@PathVariable String job, Paging paging) {
        return views.clients(job, paging);
    }

    @Operation(
            summary = "Register a client",
            description =
                    "Or replace its info. As `text/plain`, the body is Paddle's `FLClientInfo` and the reply its `FLStrategy`.")
    @Conflicts(DRIVEN)
    @PutMapping("/{id}")
    FederatedClientView register(
            @PathVariable String job, @PathVariable String id, @Valid @RequestBody ClientInfo info) {
        calls.register(job, id, known -> info);
        return views.client(job, id);
    }

    @Operation(summary = "Show a client", description = "With why the latest round did or did not choose it.")
    @GetMapping("/{id}")
    FederatedClientView show(@PathVariable String job, @PathVariable String id) {
        return views.client(job, id);
    }

    @Operation(summary = "Ask for work", description = """
                    JOIN: train for `iterationNum` within `timeLeft`, with a heartbeat every `heartbeatInterval`. WAIT: ask \
                    again after `retryAfter`. FINISH: stop. Asking gives up any work for a closed round. A long poll ends \
                    at JOIN, FINISH or half the client's lease. `Accept: text/plain` gets Paddle's `FLStrategy`.""")
    @Conflicts(DRIVEN)
    @GetMapping(path = "/{id}/strategy", produces = MediaType.APPLICATION_JSON_VALUE)
    DeferredResult<Strategy> strategy(
            @PathVariable String job,
            @PathVariable String id,
            @RequestParam(required = false) @Nullable Duration wait) {
        return calls.poll(job, id, wait, Function.identity());
    }

    @Operation(
            summary = "Keep a client alive while it trains",
            description = "Any reply but JOIN for the same round means that the work is no longer wanted.")
    @Conflicts(DRIVEN)
    @PostMapping("/{id}/heartbeat")
    Strategy heartbeat(@PathVariable String job, @PathVariable String id) {
        return calls.heartbeat(job, id);
    }

    @Operation(
            summary = "Report a result",
            description = "It counts at most once. The receipt says whether it counted, came late or was a repeat.")
    @Conflicts("The client was not chosen for that round")
    @PostMapping("/{id}/results")
    Receipt report(@PathVariable String job, @PathVariable String id, @Valid @RequestBody TrainingResult result) {
        return calls.report(job, id, result);
    }

    @Operation(
            summary = "Go offline",
            description = "Another client takes its place at once. Its history stays, and any call brings it back.")
    @Conflicts(DRIVEN)
    @PostMapping("/{id}/leave")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void leave(@PathVariable String job, @PathVariable String id) {
        calls.leave(job, id);
    }
}
