package dev.ballast.experts.delivery.observed;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.platform.waiting.Topic;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts")
class ObservedController {
    private static final String NOT_OBSERVED = "The job's delivery is not `OBSERVED`";

    private final ExpertStore store;
    private final LongPolls polls;

    ObservedController(ExpertStore store, LongPolls polls) {
        this.store = store;
        this.polls = polls;
    }

    @Operation(
            summary = "Show an OBSERVED job layer by layer",
            description = "What the ranks hold, who is still to report, and who is still to show the change in flight.")
    @Conflicts(NOT_OBSERVED)
    @GetMapping("/layers")
    List<LayerStatus> layers(@PathVariable String job) {
        return read(
                job,
                observed -> ObservedLayers.all(observed).stream()
                        .map(layer -> LayerStatus.of(layer, observed.settings().ranks()))
                        .toList());
    }

    @Operation(
            summary = "Get the changes to pass on to all ranks",
            description =
                    "For a relay. A change that seems dropped comes again. `wait` holds the reply until there is one.")
    @Conflicts(NOT_OBSERVED)
    @GetMapping("/offers")
    DeferredResult<LayerOffers> offers(
            @PathVariable String job,
            @RequestParam(defaultValue = "0") @Parameter(description = "The `cursor` of the last reply") long after,
            @RequestParam(required = false) @Nullable Duration wait) {
        return polls.await(
                Topic.all(ExpertJob.scope(job)),
                wait,
                () -> read(job, observed -> LayerOffers.after(observed, after)),
                news -> !news.offers().isEmpty());
    }

    private <T> T read(String name, Function<ExpertJob, T> query) {
        return store.read(name, job -> {
            if (!(job.delivery() instanceof ObservedDelivery)) {
                throw Refusal.conflict(
                        "the job's delivery is %s; only OBSERVED goes layer by layer",
                        job.settings().delivery());
            }
            return query.apply(job);
        });
    }
}
