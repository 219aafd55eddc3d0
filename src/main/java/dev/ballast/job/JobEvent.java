package dev.ballast.job;

import dev.ballast.platform.Scope;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.time.Instant;

@Entity
class JobEvent {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    private long id;

    private String job;
    private String feature;
    private String type;
    private String message;
    private Instant happenedAt;

    protected JobEvent() {}

    JobEvent(Scope scope, String type, String message, Instant happenedAt) {
        this.job = scope.job();
        this.feature = scope.feature();
        this.type = type;
        this.message = message;
        this.happenedAt = happenedAt;
    }

    long id() {
        return id;
    }

    EventView view() {
        return new EventView(id, job, happenedAt, feature, type, message);
    }
}
