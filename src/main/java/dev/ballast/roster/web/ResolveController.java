package dev.ballast.roster.web;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.ballast.roster.paddle.EnvReader;
import dev.ballast.roster.paddle.EnvReading;
import dev.ballast.roster.rules.generations.RoleView;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@RestController
class ResolveController {
    static final int MOST_VARIABLES = 4096;

    record ResolveRequest(
            @Schema(description = "The role maker's is_collective; false by default") @Nullable
            Boolean collective,

            @NotNull @Size(max = MOST_VARIABLES) Map<String, String> env) {}

    record ResolvedRole(
            @JsonUnwrapped RoleView resolved,

            @Schema(description = "False when Paddle would run the program as a single process")
            boolean distributed,

            @Schema(description = "0 for no Gloo, 1 for a group of its own role, 2 for a group of all as well")
            int gloo,

            List<String> warnings) {}

    @Operation(
            summary = "Read a PaddleCloud environment",
            description =
                    "Gives the role that Paddle's role maker would find in it, or names the variables that are wrong. Stores nothing.")
    @PostMapping("/api/v1/roles/resolve")
    ResolvedRole resolve(@Valid @RequestBody ResolveRequest request) {
        EnvReading reading = EnvReader.read(request.env(), requireNonNullElse(request.collective(), false));
        return new ResolvedRole(reading.view(), reading.distributed(), reading.gloo(), reading.warnings());
    }
}
