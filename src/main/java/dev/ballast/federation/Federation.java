package dev.ballast.federation;

import dev.ballast.federation.selection.Pacer;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import jakarta.persistence.Transient;
import org.jspecify.annotations.Nullable;

/** A federated job's own state. */
@Entity
class Federation {
    @Id
    private String job;

    private String settings;

    @Enumerated(EnumType.STRING)
    private FederationState state;

    private @Nullable String endReason;

    /** The latest round's number, or 0. */
    private int round;

    private int completedRounds;

    /** In a row. */
    private int emptyRounds;

    private int registered;
    private String pacer;

    @Transient
    private @Nullable FederationSettings parsed;

    protected Federation() {}

    Federation(String job, FederationSettings settings) {
        this.job = job;
        this.settings = Documents.write(settings);
        this.state = FederationState.WAITING;
        this.pacer = Documents.write(Pacer.START);
    }

    String job() {
        return job;
    }

    FederationSettings settings() {
        if (parsed == null) {
            parsed = Documents.read(settings, FederationSettings.class);
        }
        return parsed;
    }

    void configure(FederationSettings next) {
        settings = Documents.write(next);
        parsed = next;
    }

    FederationState state() {
        return state;
    }

    @Nullable
    String endReason() {
        return endReason;
    }

    int round() {
        return round;
    }

    int completedRounds() {
        return completedRounds;
    }

    int emptyRounds() {
        return emptyRounds;
    }

    int registered() {
        return registered;
    }

    void register(int newcomers) {
        registered += newcomers;
    }

    Pacer pacer() {
        return Documents.read(pacer, Pacer.class);
    }

    /** Returns the new round's number. */
    int openRound() {
        become(FederationState.RUNNING);
        return ++round;
    }

    void closeRound(Round closed) {
        become(FederationState.WAITING);
        if (closed.state() == RoundState.COMPLETED) {
            completedRounds++;
            emptyRounds = 0;
            pacer = Documents.write(pacer().after(completedRounds, closed.meanUtility()));
        } else {
            emptyRounds++;
        }
    }

    void end(FederationState ending, String reason) {
        become(ending);
        endReason = reason;
    }

    private void become(FederationState next) {
        if (!state.mayBecome(next)) {
            throw new IllegalStateException("a federation cannot go from " + state + " to " + next);
        }
        state = next;
    }
}
