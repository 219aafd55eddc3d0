package dev.ballast.job;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.time.Instant;
import java.util.List;

@Entity
class Job {
    @Id
    private String name;

    private String description;
    private Instant createdAt;

    protected Job() {}

    void describe(String text) {
        description = text;
    }

    String name() {
        return name;
    }

    JobView view(List<FeatureStatus> features) {
        return new JobView(name, description, createdAt, features);
    }
}
