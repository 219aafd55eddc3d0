package dev.ballast.job;

import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.time.Instant;

@Entity
class JobToken {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    private long id;

    private String job;

    @SuppressWarnings("UnusedVariable") // Only queries read it.
    private String hash;

    private String description;
    private Instant createdAt;

    /** A token as it is listed: without its secret, which Ballast does not keep. */
    @Schema(name = "JobToken")
    record View(long id, String description, Instant createdAt) {}

    protected JobToken() {}

    JobToken(String job, String secret, String description, Instant createdAt) {
        this.job = job;
        this.hash = TokenSecrets.hash(secret);
        this.description = description;
        this.createdAt = createdAt;
    }

    void replaceSecret(String secret) {
        hash = TokenSecrets.hash(secret);
    }

    long id() {
        return id;
    }

    String job() {
        return job;
    }

    View view() {
        return new View(id, description, createdAt);
    }
}
