package dev.ballast.federation.rules;

import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.federation.selection.Workload;
import dev.ballast.platform.Words;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Duration;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A job's settings with every default filled in. The request that declares it describes each. */
public record FederationSettings(
        int clientsPerRound,
        double overSelection,
        int quorum,
        int minClients,
        @Nullable Integer rounds,
        @Nullable Double targetLoss,
        @Nullable Double targetAccuracy,
        TargetSource targetSource,
        int maxEmptyRounds,
        Duration roundDeadline,
        Duration startDeadline,
        Duration clientLease,
        Duration pollInterval,
        SelectorKind selector,
        long seed,
        double fairShare,
        Map<String, String> labels,
        int iterations,
        boolean adaptIterations,
        int batchSize,
        double modelMegabytes,
        Driver driver,
        boolean awaitModel,
        Duration modelDeadline,
        @Nullable String initialModel,
        @Nullable Integer concurrency,
        int maxStaleness,

        @Schema(description = "The settings that were not named, and so follow the others or what the job does")
        Set<String> automatic) {

    public static final Duration MODEL_DEADLINE = Duration.ofMinutes(10);

    public static final String AWAIT_MODEL = "awaitModel";
    public static final String TARGET_SOURCE = "targetSource";

    /** Fills in what settings of earlier formats lack. */
    public FederationSettings {
        if (modelDeadline == null) {
            modelDeadline = MODEL_DEADLINE;
        }
        automatic = Collections.unmodifiableSet(
                new TreeSet<>(automatic == null ? Set.of(AWAIT_MODEL, TARGET_SOURCE) : automatic));
    }

    /** Who knows which clients are there. */
    public enum Driver {
        CLIENTS,
        FRAMEWORK
    }

    /** Which figures the targets are held against. */
    public enum TargetSource {
        TRAINING,
        EVALUATION
    }

    public boolean asynchronous() {
        return concurrency != null;
    }

    public String inWords() {
        return (concurrency == null
                        ? Words.count(clientsPerRound, "client") + " a round"
                        : Words.count(concurrency, "client") + " at work and " + Words.count(clientsPerRound, "result")
                                + " a round")
                + ", chosen by " + selector;
    }

    /** The free clients that a job waits for when it is resumed after its end. */
    public int clientsToResume() {
        return Math.min(minClients, clientsPerRound);
    }

    /** These settings, with what the job had turned on by itself under the earlier ones. */
    public FederationSettings succeeding(FederationSettings before) {
        return with(
                Goal.UNCHANGED,
                automatic.contains(TARGET_SOURCE) ? before.targetSource : targetSource,
                awaitModel || (automatic.contains(AWAIT_MODEL) && before.awaitModel));
    }

    /** For a job that turns out to have an aggregator. */
    FederationSettings withModels() {
        boolean awaits = awaitModel || (automatic.contains(AWAIT_MODEL) && driver == Driver.CLIENTS);
        return with(Goal.UNCHANGED, targetSource, awaits);
    }

    /** For a job that turns out to evaluate. An evaluation that lacks the targets' figures cannot take them over. */
    FederationSettings withEvaluation(Evaluation posted) {
        boolean judges = (targetLoss == null && targetAccuracy == null)
                || (targetLoss != null && posted.loss() != null)
                || (targetAccuracy != null && posted.accuracy() != null);
        return judges && automatic.contains(TARGET_SOURCE)
                ? with(Goal.UNCHANGED, TargetSource.EVALUATION, awaitModel)
                : this;
    }

    /** Whether there is somebody who holds the model, and whose first evaluation would take over the targets. */
    boolean mayStartEvaluating() {
        return automatic.contains(TARGET_SOURCE)
                && targetSource == TargetSource.TRAINING
                && (awaitModel || driver == Driver.FRAMEWORK);
    }

    FederationSettings with(Goal goal) {
        return with(goal, targetSource, awaitModel);
    }

    private FederationSettings with(Goal goal, TargetSource source, boolean awaits) {
        return new FederationSettings(
                clientsPerRound,
                overSelection,
                quorum,
                minClients,
                goal.rounds() == null ? rounds : goal.rounds(),
                goal.targetLoss() == null ? targetLoss : goal.targetLoss(),
                goal.targetAccuracy() == null ? targetAccuracy : goal.targetAccuracy(),
                source,
                maxEmptyRounds,
                roundDeadline,
                startDeadline,
                clientLease,
                pollInterval,
                selector,
                seed,
                fairShare,
                labels,
                iterations,
                adaptIterations,
                batchSize,
                modelMegabytes,
                driver,
                awaits,
                modelDeadline,
                initialModel,
                concurrency,
                maxStaleness,
                automatic);
    }

    /** The clients that a round starts. The margin keeps 10 x 1.1, which is 11.000000000000002, from being 12. */
    int places() {
        return (int) Math.ceil(clientsPerRound * overSelection - 1e-9);
    }

    Workload workload(Duration deadline) {
        return new Workload(iterations, batchSize, modelMegabytes, deadline.toMillis() / 1000.0);
    }

    boolean admits(Map<String, String> clientLabels) {
        return clientLabels.entrySet().containsAll(labels.entrySet());
    }

    public Duration heartbeatInterval() {
        return clientLease.dividedBy(4);
    }

    /** In words, the target that this round meets. */
    Optional<String> targetMetBy(RoundView round) {
        Evaluation figures = targetSource == TargetSource.TRAINING
                ? new Evaluation(round.loss(), round.accuracy())
                : round.evaluation();
        Double loss = figures == null ? null : figures.loss();
        Double accuracy = figures == null ? null : figures.accuracy();
        if (targetLoss != null && loss != null && loss <= targetLoss) {
            return Optional.of(String.format(Locale.ROOT, "a loss of %.4g met the target of %s", loss, targetLoss));
        }
        if (targetAccuracy != null && accuracy != null && accuracy >= targetAccuracy) {
            return Optional.of(
                    String.format(Locale.ROOT, "an accuracy of %.4g met the target of %s", accuracy, targetAccuracy));
        }
        return Optional.empty();
    }
}
