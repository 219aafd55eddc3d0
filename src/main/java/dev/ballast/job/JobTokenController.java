package dev.ballast.job;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.transactions.IdempotencyKeys;
import dev.ballast.platform.web.Conflicts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Pattern;
import jakarta.validation.constraints.Size;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs/{job}/tokens")
class JobTokenController {
    private final JobTokens tokens;

    record TokenRequest(
            @Size(max = 200) @Pattern(regexp = "^[^\\x00-\\x1f]*$", message = "must be one line of text") @Nullable
            String description) {}

    JobTokenController(JobTokens tokens) {
        this.tokens = tokens;
    }

    @Operation(
            summary = "Issue a token",
            description = "Creates the job if need be. The token is shown once. A retry with the same"
                    + " Idempotency-Key returns the same id with a new token, and the one that was lost stops working.")
    @Conflicts("The Idempotency-Key belongs to another request, or to a token that was revoked")
    @PostMapping
    @ResponseStatus(HttpStatus.CREATED)
    JobTokens.IssuedToken issue(
            @PathVariable String job,
            @Valid @RequestBody(required = false) @Nullable TokenRequest request,
            @RequestHeader(name = IdempotencyKeys.HEADER, required = false) @Nullable String key) {
        return tokens.issue(job, request == null ? "" : requireNonNullElse(request.description(), ""), key);
    }

    @Operation(summary = "List a job's tokens", description = "Newest first, without their secrets.")
    @GetMapping
    Page<JobToken.View> list(@PathVariable String job, Paging paging) {
        return tokens.list(job, paging);
    }

    @Operation(
            summary = "Revoke a token",
            description = "Every replica refuses it within a second. Revoking it again changes nothing.")
    @DeleteMapping("/{id}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void revoke(@PathVariable String job, @Parameter(description = "The token's id") @PathVariable long id) {
        tokens.revoke(job, id);
    }
}
