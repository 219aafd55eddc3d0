package dev.ballast.job;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.validation.Valid;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/jobs")
class JobController {
    private final Jobs jobs;

    private static final List<String> LIST_PARAMETERS =
            List.of("name", "label", "outcome", "attention", "cursor", "limit");

    JobController(Jobs jobs) {
        this.jobs = jobs;
    }

    @Operation(
            summary = "List jobs",
            description =
                    "By name, each with the state of its features and what needs attention. The filters apply across all pages.")
    @GetMapping
    Page<JobView> list(JobFilter filter, Paging paging, HttpServletRequest request) {
        // A misspelt filter that is ignored would list the wrong jobs.
        for (String name : request.getParameterMap().keySet()) {
            if (!LIST_PARAMETERS.contains(name)) {
                throw Refusal.malformed(
                        "'%.40s' is not a parameter here; there are %s", name, Words.list(LIST_PARAMETERS));
            }
        }
        return jobs.list(filter, paging);
    }

    @Operation(
            summary = "Create a job",
            description =
                    "Or change its description, labels or expiry. Declaring one of its features creates a job too.")
    @PutMapping("/{job}")
    JobView put(@PathVariable String job, @Valid @RequestBody(required = false) @Nullable JobRequest request) {
        if (request != null && request.expireAfter() != null) {
            Caller.requireOperator("set expireAfter, which deletes the job");
        }
        return jobs.put(job, requireNonNullElse(request, JobRequest.NOTHING));
    }

    @Operation(summary = "Show a job", description = "With the state of its features and what needs attention.")
    @GetMapping("/{job}")
    JobView show(@PathVariable String job) {
        return jobs.show(job);
    }

    @Operation(
            summary = "Delete a job",
            description =
                    "With its history and metrics. The feed of all jobs keeps a record of who did it. Deleting it again changes nothing.")
    @DeleteMapping("/{job}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void delete(@PathVariable String job) {
        jobs.delete(job);
    }

    @Operation(summary = "List a job's events", description = "What happened, when and why, newest first.")
    @GetMapping("/{job}/events")
    Page<EventView> events(@PathVariable String job, Paging paging) {
        return jobs.events(job, paging);
    }
}
