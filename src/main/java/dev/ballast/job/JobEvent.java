package dev.ballast.job;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Scope;
import dev.ballast.platform.security.Caller;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

@Entity
class JobEvent {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    private long id;

    /** Null for the record of a deletion, which names its job in {@link #deletedJob}. */
    private @Nullable String job;

    private @Nullable String deletedJob;
    private @Nullable String actor;
    private String feature;
    private String type;
    private String message;
    private Instant happenedAt;

    protected JobEvent() {}

    JobEvent(Scope scope, String type, String message, Instant happenedAt) {
        this.job = scope.job();
        this.actor = Caller.actor();
        this.feature = scope.feature();
        this.type = type;
        this.message = message;
        this.happenedAt = happenedAt;
    }

    /** Lets it outlast its job. */
    JobEvent detached() {
        deletedJob = job;
        job = null;
        return this;
    }

    long id() {
        return id;
    }

    EventView view() {
        return new EventView(
                id, job == null ? requireNonNull(deletedJob) : job, happenedAt, feature, type, message, actor);
    }
}
