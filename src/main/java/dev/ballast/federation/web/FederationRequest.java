package dev.ballast.federation.web;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.FederationSettings.Driver;
import dev.ballast.federation.rules.FederationSettings.TargetSource;
import dev.ballast.federation.rules.Labels;
import dev.ballast.federation.selection.SelectorKind;
import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.DecimalMax;
import jakarta.validation.constraints.DecimalMin;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Min;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The body that declares a federation, or changes some of its settings. */
public record FederationRequest(
        @Schema(description = "The target: a round closes at this many results. A PUT must give it")
        @Min(1)
        @Max(100_000)
        @Nullable
        Integer clientsPerRound,

        @Schema(
                description =
                        "A round starts this many times the target; by default 1 for BALANCED, and 1.3 for the others")
        @DecimalMin("1")
        @DecimalMax("10")
        @Nullable
        Double overSelection,

        @Schema(description = "The fewest results that make a round count; half the target by default")
        @Min(1)
        @Nullable
        Integer quorum,

        @Schema(description = "The first round opens once this many have registered; the target by default")
        @Min(1)
        @Nullable
        Integer minClients,

        @Schema(description = "The job ends after this many completed rounds; no limit by default") @Min(1) @Nullable
        Integer rounds,

        @Schema(description = "The job ends once a round's loss is this or less")
        @DecimalMin("-1e30")
        @DecimalMax("1e30")
        @Nullable
        Double targetLoss,

        @Schema(description = "The job ends once a round's accuracy is this or more")
        @DecimalMin("0")
        @DecimalMax("1")
        @Nullable
        Double targetAccuracy,

        @Schema(
                description =
                        "Holds the targets against the clients' results or posted evaluations; by default the results, until an evaluation is posted")
        @Nullable
        TargetSource targetSource,

        @Schema(description = "The job fails after this many rounds in a row below the quorum; 3 by default")
        @Min(1)
        @Nullable
        Integer maxEmptyRounds,

        @Nullable Duration roundDeadline,
        @Nullable Duration startDeadline,
        @Nullable Duration clientLease,
        @Nullable Duration pollInterval,

        @Schema(description = "BALANCED by default") @Nullable
        SelectorKind selector,

        @Nullable Long seed,

        @Schema(description = "BALANCED gives this share of the places to those who waited longest; 0.2 by default")
        @DecimalMin("0")
        @DecimalMax("1")
        @Nullable
        Double fairShare,

        @Schema(description = "Only clients with all these labels are chosen") @Nullable
        Map<String, String> labels,

        @Schema(description = "Mini-batches that a client trains on in a round; 20 by default")
        @Min(1)
        @Max(10_000_000)
        @Nullable
        Integer iterations,

        @Schema(
                description =
                        "Fits each client's count to its speed; off by default. The aggregator must then divide each change by its iterations")
        @Nullable
        Boolean adaptIterations,

        @Schema(description = "Samples in a mini-batch, for predictions; 32 by default") @Min(1) @Nullable
        Integer batchSize,

        @Schema(description = "The model's size, for predicting transfer times; 0 by default")
        @DecimalMin("0")
        @DecimalMax("1e9")
        @Nullable
        Double modelMegabytes,

        @Schema(description = "CLIENTS register and poll (the default), or a FRAMEWORK offers candidates") @Nullable
        Driver driver,

        @Schema(
                description =
                        "After a round, nobody starts until its model is published; by default once the job names or publishes a model")
        @Nullable
        Boolean awaitModel,

        @Nullable Duration modelDeadline,

        @Schema(description = "The address of the model to start from, until one is published") @Nullable
        String initialModel,

        @Schema(description = "Makes the rounds asynchronous, with this many clients at work")
        @Min(1)
        @Max(100_000)
        @Nullable
        Integer concurrency,

        @Schema(
                description =
                        "With concurrency: work is given up once more rounds than this have completed; 20 by default")
        @Min(0)
        @Nullable
        Integer maxStaleness) {

    private static final int LONGEST_ADDRESS = 2048;
    private static final Duration SHORTEST = Duration.ofMillis(100);
    private static final Duration POLL_INTERVAL = Duration.ofSeconds(10);

    public FederationSettings withDefaults() {
        if (clientsPerRound == null) {
            throw Refusal.invalid("clientsPerRound is required; give the number of results that complete a round");
        }
        refuseContradictions();
        int least = requireNonNullElse(quorum, (clientsPerRound + 1) / 2);
        if (least > clientsPerRound) {
            throw Refusal.invalid(
                    "quorum is %d, but a round closes at %d results; lower it or raise clientsPerRound",
                    least, clientsPerRound);
        }
        Duration lease = duration("clientLease", clientLease, Duration.ofMinutes(2));
        Duration longestPause = Duration.ofMillis(lease.toMillis() / 4);
        Duration pause = duration("pollInterval", pollInterval, Collections.min(List.of(POLL_INTERVAL, longestPause)));
        if (pause.compareTo(longestPause) > 0) {
            throw Refusal.invalid(
                    "pollInterval is %s, so waiting clients would lose their lease; set it to %s or less, or raise clientLease",
                    Durations.format(pause), Durations.format(longestPause));
        }
        SelectorKind policy = requireNonNullElse(selector, SelectorKind.BALANCED);
        return new FederationSettings(
                clientsPerRound,
                requireNonNullElse(overSelection, policy == SelectorKind.BALANCED ? 1 : 1.3),
                least,
                requireNonNullElse(minClients, clientsPerRound),
                rounds,
                targetLoss,
                targetAccuracy,
                requireNonNullElse(targetSource, TargetSource.TRAINING),
                requireNonNullElse(maxEmptyRounds, 3),
                duration("roundDeadline", roundDeadline, Duration.ofMinutes(10)),
                duration("startDeadline", startDeadline, Duration.ofDays(1)),
                lease,
                pause,
                policy,
                requireNonNullElse(seed, 0L),
                requireNonNullElse(fairShare, 0.2),
                Labels.check(labels),
                requireNonNullElse(iterations, 20),
                requireNonNullElse(adaptIterations, false),
                requireNonNullElse(batchSize, 32),
                requireNonNullElse(modelMegabytes, 0.0),
                requireNonNullElse(driver, Driver.CLIENTS),
                requireNonNullElse(awaitModel, initialModel != null && driver != Driver.FRAMEWORK),
                duration("modelDeadline", modelDeadline, FederationSettings.MODEL_DEADLINE),
                initialModel == null ? null : address("initialModel", initialModel),
                concurrency,
                concurrency == null ? 0 : requireNonNullElse(maxStaleness, 20),
                automatic());
    }

    /** Those of the settings without a fixed default that were left out. */
    private Set<String> automatic() {
        return Map.of(
                        "overSelection",
                        overSelection == null,
                        "quorum",
                        quorum == null,
                        "minClients",
                        minClients == null,
                        "pollInterval",
                        pollInterval == null,
                        FederationSettings.AWAIT_MODEL,
                        awaitModel == null,
                        FederationSettings.TARGET_SOURCE,
                        targetSource == null)
                .entrySet()
                .stream()
                .filter(Map.Entry::getValue)
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    private void refuseContradictions() {
        if (driver == Driver.FRAMEWORK && Boolean.TRUE.equals(awaitModel)) {
            throw Refusal.invalid(
                    "a FRAMEWORK hands out its own models, so it has none to wait for; leave out awaitModel");
        }
        if (concurrency == null && maxStaleness != null && maxStaleness > 0) {
            throw Refusal.invalid("maxStaleness is for asynchronous rounds; give concurrency too, or leave it out");
        }
        if (concurrency != null && selector == SelectorKind.EVERYONE) {
            throw Refusal.invalid(
                    "EVERYONE waits for all clients, which asynchronous rounds never do; use RANDOM with a concurrency of all");
        }
    }

    static String address(String field, String uri) {
        if (uri.isBlank() || uri.length() > LONGEST_ADDRESS || uri.chars().anyMatch(Character::isISOControl)) {
            throw Refusal.invalid(
                    "%s must be the model's address, on one line of up to %d characters", field, LONGEST_ADDRESS);
        }
        return uri;
    }

    static Duration duration(String field, @Nullable Duration given, Duration fallback) {
        if (given != null && given.compareTo(SHORTEST) < 0) {
            throw Refusal.invalid(
                    "%s is %s; give %s or more", field, Durations.format(given), Durations.format(SHORTEST));
        }
        return requireNonNullElse(given, fallback);
    }
}
