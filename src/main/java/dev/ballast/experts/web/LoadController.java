package dev.ballast.experts.web;

import dev.ballast.experts.rules.loads.LoadReceipt;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.web.Loads.BatchReceipt;
import dev.ballast.experts.web.Loads.UploadReceipt;
import dev.ballast.platform.admission.LateReply;
import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.web.Conflicts;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.ExampleObject;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/experts/loads")
class LoadController {
    private final Loads loads;

    /** Reports that are sent together, and taken in this order. */
    record LoadBatch(@NotNull @Size(min = 1, max = 4096) List<@NotNull @Valid LoadReport> reports) {}

    LoadController(Loads loads) {
        this.loads = loads;
    }

    @Operation(
            summary = "Report token counts",
            description =
                    "Adds them to the open window. Give a `sequence` or an `Idempotency-Key`, and a retry counts once. The body may be gzipped.")
    @Conflicts("The sender's incarnation was superseded")
    @PostMapping
    @Nullable
    LoadReceipt report(
            @PathVariable String job,
            @Valid @RequestBody LoadReport report,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key,
            HttpServletRequest request) {
        return LateReply.of(request, () -> loads.offer(job, report, key));
    }

    @Operation(
            summary = "Report many token counts at once",
            description = "For a relay that speaks for many ranks. Each report needs a `sequence`. "
                    + "One that is refused is named in the reply, and the others still count.")
    @PostMapping("/batch")
    BatchReceipt reportAll(@PathVariable String job, @Valid @RequestBody LoadBatch batch) {
        return loads.submitAll(job, batch.reports());
    }

    @Operation(
            summary = "Upload a load file",
            description = "Any file that `ballast plan` reads, as the raw body. Its total is added to the open window.",
            requestBody =
                    @io.swagger.v3.oas.annotations.parameters.RequestBody(
                            required = true,
                            content = {
                                @Content(
                                        mediaType = "application/json",
                                        schema = @Schema(description = "`[layer][expert]`, or an engine's dump")),
                                @Content(
                                        mediaType = "text/csv",
                                        schema = @Schema(type = "string"),
                                        examples =
                                                @ExampleObject(
                                                        "900,700,100,50,40,30,20,10\n10,20,30,40,50,100,700,900\n")),
                                @Content(
                                        mediaType = "application/octet-stream",
                                        schema = @Schema(type = "string", format = "binary"))
                            }))
    @Conflicts("The key was used for another request")
    @PostMapping("/files")
    UploadReceipt upload(
            @PathVariable String job,
            InputStream file,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key)
            throws IOException {
        return loads.upload(job, file.readAllBytes(), key);
    }
}
