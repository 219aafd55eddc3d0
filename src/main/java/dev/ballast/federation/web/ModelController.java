package dev.ballast.federation.web;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.RoundView;
import dev.ballast.federation.store.FederationAnnouncer;
import dev.ballast.federation.store.FederationStore;
import dev.ballast.federation.web.FederationViews.Aggregation;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotNull;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1/jobs/{job}/federation")
class ModelController {
    private final OperatorCalls federations;
    private final FederationViews views;
    private final LongPolls longPolls;

    record ModelRequest(
            @Schema(description = "Any address that the clients understand") @NotNull
            String uri) {}

    ModelController(OperatorCalls federations, FederationViews views, LongPolls longPolls) {
        this.federations = federations;
        this.views = views;
        this.longPolls = longPolls;
    }

    @Operation(
            summary = "Say that the job has an aggregator",
            description = "The job then waits for each round's model, unless `awaitModel` was set to false.")
    @PutMapping("/aggregation")
    FederationView expectModels(@PathVariable String job) {
        return federations.expectModels(job);
    }

    @Operation(
            summary = "Ask which round needs its model",
            description = "With `wait`, once a round does or the job has ended.")
    @Conflicts("The job does not have `awaitModel`")
    @GetMapping("/aggregation")
    DeferredResult<Aggregation> aggregation(
            @PathVariable String job, @RequestParam(required = false) @Nullable Duration wait) {
        return longPolls.await(
                new Topic(FederationStore.scope(job), FederationAnnouncer.ROUNDS_TOPIC),
                wait,
                () -> views.aggregation(job),
                answer -> answer.round() != null || answer.state().ended());
    }

    @Operation(
            summary = "List a round's updates",
            description = "The assignments whose results counted in it, each with its staleness.")
    @GetMapping("/rounds/{round}/updates")
    Page<Assignment> updates(@PathVariable String job, @PathVariable int round, Paging paging) {
        return views.updates(job, round, paging);
    }

    @Operation(
            summary = "Publish a round's model",
            description =
                    "Later assignments name it as their `model`. Ballast stores the address and never fetches it.")
    @Conflicts("The round has not completed, or has another model")
    @PutMapping("/rounds/{round}/model")
    RoundView publish(@PathVariable String job, @PathVariable int round, @Valid @RequestBody ModelRequest request) {
        return federations.publish(job, round, FederationRequest.address("uri", request.uri()));
    }
}
