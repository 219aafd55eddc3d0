package dev.ballast.federation;

import dev.ballast.federation.TrainingRun.Outcome;
import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.web.FederationRequest;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Trains a next-character model on Shakespeare by role under each selector. Options, as system properties:
 * {@code seeds} (1,2,...), {@code learningRate} and {@code only} (a pattern for the rows).
 */
public final class TrainingBenchmark {
    /** Tuning used seeds from 101 on. */
    private static final String REPORTED_SEEDS = "1,2,3,4,5,6";

    private static final String LEARNING_RATE = "8";
    private static final String DEFAULT = "balanced (default)";

    /** As many as a round starts with an over-selection of 1.3. */
    private static final int AT_WORK = 13;

    private record Row(String name, Map<String, Object> settings) {}

    private static final List<Row> ROWS = List.of(
            new Row(DEFAULT, Map.of()),
            new Row("balanced, adaptIterations", Map.of("adaptIterations", true)),
            new Row("balanced, overSelection 1.3", Map.of("overSelection", 1.3)),
            new Row("balanced, both", Map.of("adaptIterations", true, "overSelection", 1.3)),
            new Row("balanced, asynchronous", Map.of("concurrency", AT_WORK)),
            new Row("Oort", Map.of("selector", "OORT")),
            new Row("random", Map.of("selector", "RANDOM")),
            new Row("random, overSelection 1", Map.of("selector", "RANDOM", "overSelection", 1)),
            new Row("power-of-choice", Map.of("selector", "POWER_OF_CHOICE")),
            new Row("FedCS", Map.of("selector", "FEDCS")));

    private TrainingBenchmark() {}

    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(System.getProperty("ballast.test.data", "../shared/data"), "federated");
        if (!Files.isDirectory(folder)) {
            System.out.println("Skipped: " + folder + " is absent; set BALLAST_TEST_DATA to the folder of recordings");
            return;
        }
        Population population = Population.read(folder);
        List<String> seeds = List.of(System.getProperty("seeds", REPORTED_SEEDS).split(",", -1));
        float learningRate = Float.parseFloat(System.getProperty("learningRate", LEARNING_RATE));
        System.out.printf(
                "Seeds %s; target %.0f%%; later %.0f%%; final accuracy after %.0f h%n%n",
                seeds, 100 * TrainingRun.TARGET_ACCURACY, 100 * TrainingRun.LATER_ACCURACY, TrainingRun.HOURS);
        System.out.println(
                "| Selector | Minutes to target | Against default | Minutes to later | Final accuracy"
                        + " | Points over default (standard error) | On the slowest fifth | Client hours | Wasted | Took part | Evenness | Rounds |");
        System.out.println("|---".repeat(12) + "|");
        List<Outcome> ofDefault = List.of();
        for (Row row : ROWS) {
            if (row.name().matches(System.getProperty("only", ".*"))) {
                List<Outcome> outcomes = seeds.parallelStream()
                        .map(seed -> new TrainingRun(population, settings(row, seed), learningRate).run())
                        .toList();
                ofDefault = row.name().equals(DEFAULT) ? outcomes : ofDefault;
                print(row.name(), outcomes, ofDefault);
            }
        }
    }

    private static FederationSettings settings(Row row, String seed) {
        Map<String, Object> request = new HashMap<>(Map.of(
                "clientsPerRound",
                10,
                "maxEmptyRounds",
                100,
                "modelMegabytes",
                CharacterModel.MEGABYTES,
                "seed",
                Long.parseLong(seed)));
        request.putAll(row.settings());
        return Api.JSON.convertValue(request, FederationRequest.class).withDefaults();
    }

    /** Times and their ratios are geometric means over the seeds, and the other figures are plain means. */
    private static void print(String name, List<Outcome> outcomes, List<Outcome> ofDefault) {
        double[] minutes =
                outcomes.stream().mapToDouble(Outcome::minutesToTarget).toArray();
        double[] ratios = IntStream.range(0, ofDefault.size())
                .mapToDouble(seed -> minutes[seed] / ofDefault.get(seed).minutesToTarget())
                .toArray();
        double[] gaps = IntStream.range(0, ofDefault.size())
                .mapToDouble(seed -> 100
                        * (outcomes.get(seed).accuracy() - ofDefault.get(seed).accuracy()))
                .toArray();
        System.out.printf(
                Locale.ROOT,
                "| %s | %s | %s | %s | %.2f%% | %s | %.2f%% | %.0f | %.0f%% | %.0f%% | %.2f | %.0f |%n",
                name,
                spread(minutes, 0),
                spread(ratios, 2),
                spread(outcomes.stream().mapToDouble(Outcome::minutesToLater).toArray(), 0),
                100 * mean(outcomes, Outcome::accuracy),
                meanAndError(gaps),
                100 * mean(outcomes, Outcome::slowestFifthAccuracy),
                mean(outcomes, Outcome::busyHours),
                100 * mean(outcomes, outcome -> outcome.wastedHours() / outcome.busyHours()),
                100
                        * mean(
                                outcomes,
                                outcome -> (double) outcome.participation().contributors()
                                        / outcome.participation().clients()),
                mean(outcomes, outcome -> outcome.participation().evenness()),
                mean(outcomes, Outcome::rounds));
    }

    private static String spread(double[] values, int decimals) {
        long missed =
                Arrays.stream(values).filter(value -> !Double.isFinite(value)).count();
        if (missed > 0 || values.length == 0) {
            return missed == 0 ? "-" : "missed in " + missed + " of " + values.length;
        }
        DoubleSummaryStatistics logs = Arrays.stream(values).map(Math::log).summaryStatistics();
        DoubleFunction<BigDecimal> shown =
                log -> BigDecimal.valueOf(Math.exp(log)).setScale(decimals, RoundingMode.HALF_UP);
        return shown.apply(logs.getAverage()) + " (" + shown.apply(logs.getMin()) + " to " + shown.apply(logs.getMax())
                + ")";
    }

    private static String meanAndError(double[] values) {
        if (values.length < 2) {
            return "-";
        }
        double mean = Arrays.stream(values).sum() / values.length;
        double squares = Arrays.stream(values)
                .map(value -> (value - mean) * (value - mean))
                .sum();
        return String.format(
                Locale.ROOT, "%+.2f (%.2f)", mean, Math.sqrt(squares / (values.length - 1) / values.length));
    }

    private static double mean(List<Outcome> outcomes, ToDoubleFunction<Outcome> figure) {
        return outcomes.stream().mapToDouble(figure).average().orElseThrow();
    }
}
