package dev.ballast.job;

import io.swagger.v3.oas.annotations.Parameter;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Which jobs to list. A job must pass every filter that is given. */
public record JobFilter(
        @Parameter(description = "Part of the name, in any letter case") @Nullable
        String name,

        @Parameter(description = "`key=value`, or a key alone. It may be repeated") @Nullable
        List<String> label,

        @Parameter(description = "How the job has ended") @Nullable
        JobOutcome outcome,

        @Parameter(description = "Whether the job has a concern") @Nullable
        Boolean attention) {

    /** What can be told without reading the job's features. */
    boolean admits(Job job) {
        return (name == null || job.name().toLowerCase(Locale.ROOT).contains(name.toLowerCase(Locale.ROOT)))
                && (label == null || label.stream().allMatch(selector -> Labels.match(job.labels(), selector)));
    }

    boolean admits(JobView job) {
        return (outcome == null || outcome == job.outcome()) && (attention == null || attention == job.attention());
    }
}
