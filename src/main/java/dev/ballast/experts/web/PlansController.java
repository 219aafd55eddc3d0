package dev.ballast.experts.web;

import dev.ballast.experts.formats.CostFiles;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Plans;
import dev.ballast.experts.planner.Costs;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.parameters.RequestBody;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import java.beans.PropertyEditorSupport;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.http.server.ServletServerHttpRequest;
import org.springframework.web.bind.WebDataBinder;
import org.springframework.web.bind.annotation.InitBinder;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

@RestController
class PlansController {
    private final Plans plans;
    private final JsonMapper json;
    private final Clock clock;

    PlansController(Plans plans, JsonMapper json, Clock clock) {
        this.plans = plans;
        this.json = json;
        this.clock = clock;
    }

    @Operation(
            summary = "Plan a placement",
            description =
                    "Does what `ballast plan` does, and stores nothing. Send the whole question as JSON. Or give the"
                            + " options in the query, and send a file of loads, or with `routing=true` of routing, as the body."
                            + " In a query, `costs` is its JSON.")
    @RequestBody(
            required = true,
            content = {
                @Content(mediaType = "application/json", schema = @Schema(implementation = PlanDocument.class)),
                @Content(mediaType = "application/octet-stream", schema = @Schema(type = "string", format = "binary"))
            })
    @ApiResponse(
            responseCode = "200",
            description =
                    "The plan, or the file of the engine that `format` names. The notes on an engine's file come as Ballast-Note headers.",
            content = {
                @Content(mediaType = "application/json", schema = @Schema(anyOf = {PlanReport.class, Object.class})),
                @Content(mediaType = "application/yaml", schema = @Schema(type = "string")),
                @Content(mediaType = "application/zip", schema = @Schema(type = "string", format = "binary"))
            })
    @PostMapping("/api/v1/plans")
    ResponseEntity<byte[]> plan(
            PlanOptions options,
            @Parameter(
                            schema =
                                    @Schema(
                                            allowableValues = {
                                                "json",
                                                "vllm",
                                                "sglang",
                                                "vllm-ascend",
                                                "trtllm",
                                                "fastdeploy"
                                            }))
                    @RequestParam(defaultValue = "json")
                    String format,
            HttpServletRequest request)
            throws IOException {
        PlacementFormat wanted = PlacementFormat.parse(format);
        requireOnlyKnownParameters(request);
        OfflinePlan plan = request.getParameterMap().keySet().stream().allMatch("format"::equals)
                ? planDocument(request, wanted)
                : plans.plan(
                        request.getInputStream().readAllBytes(),
                        null,
                        options.forFormat(wanted),
                        OfflinePlan.Progress.NONE);
        OfflinePlan.Export export = plan.export(wanted, clock.instant());
        List<String> unsaid =
                wanted == PlacementFormat.JSON ? List.of() : plan.report().notes();
        return ResponseEntity.ok()
                // A note may quote the file, and a header takes only plain characters.
                .headers(headers -> Stream.concat(export.notes().stream(), unsaid.stream())
                        .forEach(note -> headers.add("Ballast-Note", note.replaceAll("[^ -~]", "?"))))
                .contentType(MediaType.parseMediaType(wanted.mediaType()))
                .body(export.content());
    }

    @InitBinder
    void readCostsAsJson(WebDataBinder binder) {
        binder.registerCustomEditor(Costs.class, new PropertyEditorSupport() {
            @Override
            public void setAsText(String text) {
                setValue(CostFiles.read(text.getBytes(StandardCharsets.UTF_8)));
            }
        });
    }

    /** A misspelt option that is ignored gives a wrong plan. A form's fields would pass for options, too. */
    private static void requireOnlyKnownParameters(HttpServletRequest request) {
        String type = String.valueOf(request.getContentType()).toLowerCase(Locale.ROOT);
        if (type.contains("form-")) {
            throw new Refusal(
                    Refusal.Kind.UNSUPPORTED,
                    "the body is a form; send it with Content-Type application/json or application/octet-stream");
        }
        List<String> known = PlanOptions.names();
        for (String name : request.getParameterMap().keySet()) {
            if (!name.equals("format") && !known.contains(name)) {
                throw Refusal.malformed(
                        "'%.40s' is not a parameter here; there are format, %s", name, String.join(", ", known));
            }
        }
    }

    private OfflinePlan planDocument(HttpServletRequest request, PlacementFormat format) throws IOException {
        if (!String.valueOf(request.getContentType())
                .toLowerCase(Locale.ROOT)
                .startsWith(MediaType.APPLICATION_JSON_VALUE)) {
            throw Refusal.invalid(
                    "an uploaded file needs ranks and slots in the query; a whole question is application/json");
        }
        PlanDocument body;
        try {
            body = json.readValue(
                    Json.withoutNonFinite(request.getInputStream().readAllBytes(), "model"), PlanDocument.class);
        } catch (JacksonException fault) {
            throw new HttpMessageNotReadableException(
                    "the body cannot be read", fault, new ServletServerHttpRequest(request));
        }
        if (body == null) {
            throw Refusal.invalid("loads is required, or routing in its place");
        }
        return plans.plan(() -> body.input(format), OfflinePlan.Progress.NONE);
    }
}
