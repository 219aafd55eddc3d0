package dev.ballast.experts.web;

import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.loads.RoutingSamples;
import dev.ballast.experts.store.ExpertStore;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/routing")
class RoutingController {
    private final ExpertStore store;
    private final ExpertWriter writer;
    private final IdempotencyKeys keys;

    RoutingController(ExpertStore store, ExpertWriter writer, IdempotencyKeys keys) {
        this.store = store;
        this.writer = writer;
        this.keys = keys;
    }

    @Operation(
            summary = "Add single tokens to the job's sample",
            description =
                    "Any file that `ballast plan --routing` reads, as the raw body. Its counts join the open window, and plans for time then know which experts are picked together.",
            requestBody =
                    @io.swagger.v3.oas.annotations.parameters.RequestBody(
                            required = true,
                            content = {
                                @Content(
                                        mediaType = "application/json",
                                        schema =
                                                @Schema(
                                                        description =
                                                                "`[token][layer][pick]`, or an engine's replies")),
                                @Content(
                                        mediaType = "application/octet-stream",
                                        schema = @Schema(type = "string", format = "binary"))
                            }))
    @Conflicts("The key was used for another request")
    @PostMapping
    RoutingStatus add(
            @PathVariable String job,
            @RequestParam @Parameter(description = "The tokens of one step, over all ranks") int batch,
            InputStream body,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key)
            throws IOException {
        ExpertSettings settings = store.read(job, ExpertJob::settings);
        byte[] file = body.readAllBytes();
        Routing tokens =
                RoutingFiles.read(file, settings.modelLayers(), settings.experts(), settings.zeroExperts(), batch);
        IdempotencyKeys.Request request = IdempotencyKeys.Request.of(
                key, "a routing sample", List.of(batch, org.apache.commons.codec.digest.DigestUtils.sha256Hex(file)));
        writer.run(
                job,
                sampled -> keys.once(
                        sampled.scope(),
                        request,
                        () -> String.valueOf(RoutingSamples.add(sampled, tokens).tokens())));
        return show(job);
    }

    @Operation(
            summary = "Show the job's sample",
            description = "Its size, its age, and the time of a step of it on the live placement.")
    @GetMapping
    RoutingStatus show(@PathVariable String job) {
        return store.read(job, RoutingStatus::of);
    }

    @Operation(summary = "Drop the job's sample", description = "Plans then go by counts alone.")
    @DeleteMapping
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void drop(@PathVariable String job) {
        writer.run(job, RoutingSamples::clear);
    }
}
