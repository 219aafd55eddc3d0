package dev.ballast.federation;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.selection.Policy;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.Table;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One round's rules and running totals. */
@Entity
@Table(name = "federation_round")
@IdClass(Round.Key.class)
class Round {
    record Key(String job, int number) implements Serializable {}

    @Id
    private String job;

    @Id
    private int number;

    @Enumerated(EnumType.STRING)
    private RoundState state;

    /** Null when the round waits for everyone. */
    private @Nullable Integer target;

    private int places;
    private int quorum;
    private int chosen;
    private int training;
    private int counted;
    private int dropped;
    private int late;
    private long samples;
    private double lossSum;
    private double lossWeight;
    private double accuracySum;
    private double accuracyWeight;
    private double utilitySum;
    private double utilityWeight;
    private @Nullable Double evaluationLoss;
    private @Nullable Double evaluationAccuracy;
    private @Nullable String rationale;
    private Instant openedAt;
    private @Nullable Instant closedAt;

    protected Round() {}

    /** {@code count}, when given, is both the places and the target. */
    Round(String job, int number, FederationSettings settings, @Nullable Integer count, Instant now) {
        this.job = job;
        this.number = number;
        this.state = RoundState.OPEN;
        this.openedAt = now;
        if (count == null && settings.selector() == Policy.EVERYONE) {
            this.places = Integer.MAX_VALUE;
        } else {
            this.target = requireNonNullElse(count, settings.clientsPerRound());
            this.places = requireNonNullElse(count, settings.places());
        }
        this.quorum = Math.min(settings.quorum(), places);
    }

    int number() {
        return number;
    }

    RoundState state() {
        return state;
    }

    boolean isOpen() {
        return state == RoundState.OPEN;
    }

    int chosen() {
        return chosen;
    }

    int vacancies() {
        return Math.max(0, places - training - counted);
    }

    boolean hasTarget() {
        return target != null && counted >= target;
    }

    boolean hasQuorum() {
        return counted >= quorum;
    }

    boolean nobodyTrains() {
        return training == 0;
    }

    double secondsOpen(Instant now) {
        return Duration.between(openedAt, now).toMillis() / 1000.0;
    }

    @Nullable
    Rationale rationale() {
        return rationale == null ? null : Documents.read(rationale, Rationale.class);
    }

    void assign(int clients, Rationale why) {
        chosen += clients;
        training += clients;
        if (rationale == null) {
            rationale = Documents.write(why);
        }
    }

    /** Keeps the counts in step with an assignment that changes its state. */
    void move(AssignmentState from, AssignmentState to) {
        tally(from, -1);
        tally(to, 1);
    }

    void add(TrainingResult result) {
        samples += requireNonNullElse(result.samples(), 0);
        if (result.loss() != null) {
            lossSum += result.weight() * result.loss();
            lossWeight += result.weight();
        }
        if (result.accuracy() != null) {
            accuracySum += result.weight() * result.accuracy();
            accuracyWeight += result.weight();
        }
    }

    void addUtility(double utility) {
        utilitySum += utility;
        utilityWeight++;
    }

    double meanUtility() {
        return requireNonNullElse(mean(utilitySum, utilityWeight), 0.0);
    }

    void evaluate(Evaluation evaluation) {
        evaluationLoss = evaluation.loss();
        evaluationAccuracy = evaluation.accuracy();
    }

    void close(RoundState outcome, Instant now) {
        state = outcome;
        closedAt = now;
    }

    RoundView view() {
        return new RoundView(
                number,
                state,
                target,
                quorum,
                chosen,
                training,
                counted,
                dropped,
                late,
                samples,
                mean(lossSum, lossWeight),
                mean(accuracySum, accuracyWeight),
                evaluationLoss == null && evaluationAccuracy == null
                        ? null
                        : new Evaluation(evaluationLoss, evaluationAccuracy),
                openedAt,
                closedAt);
    }

    private void tally(AssignmentState of, int change) {
        switch (of) {
            case TRAINING -> training += change;
            case COUNTED -> counted += change;
            case DROPPED, FAILED -> dropped += change;
            case OVERDUE, LATE -> late += change;
        }
    }

    private static @Nullable Double mean(double sum, double weight) {
        return weight > 0 ? sum / weight : null;
    }
}
