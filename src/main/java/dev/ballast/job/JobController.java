package dev.ballast.job;

import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.tags.Tag;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Size;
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

@Tag(name = "Jobs", description = "Jobs and their history")
@RestController
@RequestMapping("/api/v1/jobs")
class JobController {
    private final Jobs jobs;

    @Schema(example = "{\"description\": \"DeepSeek-V3 prefill, 32 ranks\"}")
    record JobRequest(@Size(max = 1000) @Nullable String description) {}

    JobController(Jobs jobs) {
        this.jobs = jobs;
    }

    @Operation(
            summary = "List jobs",
            description = "By name, each with the state of its features and what needs attention.")
    @GetMapping
    Page<JobView> list(Paging paging) {
        return jobs.list(paging);
    }

    @Operation(
            summary = "Create a job",
            description = "Or change its description. Declaring one of its features creates a job too.")
    @PutMapping("/{job}")
    JobView put(@PathVariable String job, @Valid @RequestBody(required = false) @Nullable JobRequest request) {
        return jobs.put(job, request == null ? null : request.description());
    }

    @Operation(summary = "Show a job", description = "With the state of its features and what needs attention.")
    @GetMapping("/{job}")
    JobView show(@PathVariable String job) {
        return jobs.show(job);
    }

    @Operation(
            summary = "Delete a job",
            description = "With its history and metrics. Deleting it again changes nothing.")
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
