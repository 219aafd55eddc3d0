package dev.ballast.federation.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.selection.SelectorKind;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One round's rules and running totals. META-INF/orm.xml maps its fields to columns. */
public class Round {

    @SuppressWarnings("UnusedVariable") // Part of its key in the store.
    private String job;

    private int number;

    private RoundState state;

    /** Null when the round waits for everyone. */
    private @Nullable Integer target;

    /** The job's completed rounds when it opened, from which staleness is counted. */
    private int completedBefore;

    private @Nullable String model;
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
    private @Nullable Rationale rationale;
    private Instant openedAt;
    private @Nullable Instant closedAt;

    @SuppressWarnings("NullAway.Init") // The store fills it in.
    protected Round() {}

    /** {@code count}, when given, is both the places and the target. */
    public Round(Federation federation, int number, @Nullable Integer count, Instant now) {
        FederationSettings settings = federation.settings();
        this.job = federation.job();
        this.number = number;
        this.completedBefore = federation.completedRounds();
        this.state = RoundState.OPEN;
        this.openedAt = now;
        if (count == null && settings.selector() == SelectorKind.EVERYONE) {
            this.places = Integer.MAX_VALUE;
        } else {
            this.target = requireNonNullElse(count, settings.clientsPerRound());
            this.places = requireNonNullElse(count, settings.places());
        }
        this.quorum = Math.min(settings.quorum(), places);
    }

    public int number() {
        return number;
    }

    RoundState state() {
        return state;
    }

    public boolean isOpen() {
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

    int completedBefore() {
        return completedBefore;
    }

    double secondsOpen(Instant now) {
        return Duration.between(openedAt, now).toMillis() / 1000.0;
    }

    @Nullable
    Rationale rationale() {
        return rationale;
    }

    void assign(int clients, Rationale why) {
        chosen += clients;
        training += clients;
        if (rationale == null) {
            rationale = why;
        }
    }

    void add(TrainingResult result, double weightWithoutSamples) {
        double weight = result.samples() == null ? weightWithoutSamples : result.samples();
        samples += requireNonNullElse(result.samples(), 0);
        if (result.loss() != null) {
            lossSum += weight * result.loss();
            lossWeight += weight;
        }
        if (result.accuracy() != null) {
            accuracySum += weight * result.accuracy();
            accuracyWeight += weight;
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

    void publish(String uri) {
        model = uri;
    }

    void close(RoundState outcome, Instant now) {
        state = outcome;
        closedAt = now;
    }

    public RoundView view() {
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
                model,
                openedAt,
                closedAt);
    }

    /** Keeps the counts in step with the assignments. */
    void tally(AssignmentState of, int change) {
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
