package dev.ballast.job;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@Entity
class Job {
    @Id
    private String name;

    private String description;
    private Instant createdAt;
    private String labels;
    private @Nullable Long expireAfterSeconds;

    protected Job() {}

    void change(JobRequest request) {
        description = requireNonNullElse(request.description(), description);
        if (request.labels() != null) {
            labels = Documents.write(Labels.merge(labels(), request.labels()));
        }
        if (request.expireAfter() != null) {
            // Rounded up, as 0 means never.
            expireAfterSeconds = request.expireAfter().plusMillis(999).toSeconds();
        }
    }

    String name() {
        return name;
    }

    Map<String, String> labels() {
        return Labels.read(labels);
    }

    /** Null when the server's setting holds. */
    @Nullable
    Duration expireAfter() {
        return expireAfterSeconds == null ? null : Duration.ofSeconds(expireAfterSeconds);
    }

    JobView view(List<FeatureStatus> features) {
        boolean attention =
                features.stream().anyMatch(feature -> !feature.concerns().isEmpty());
        return new JobView(
                name, description, createdAt, labels(), expireAfter(), JobOutcome.of(features), attention, features);
    }
}
