package dev.ballast.federation.selection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class SelectorsTest {
    private static final Workload WORKLOAD = new Workload(20, 32, 0, 600);

    @Property(seed = "6", tries = 600)
    void eachReturnsExactlyTheCountOfDistinctEligibleClients(
            @ForAll SelectorKind policy,
            @ForAll @IntRange(max = 120) int size,
            @ForAll @IntRange(min = 1, max = 40) int count,
            @ForAll @IntRange(min = 1, max = 300) int round,
            @ForAll boolean adapt,
            @ForAll long seed) {
        Random random = new Random(seed);
        double explored = random.nextInt(3) / 2.0;
        List<Candidate> clients = IntStream.range(0, size)
                .mapToObj(index -> odd("c" + index, random.nextDouble() < explored, round, random))
                .toList();
        Situation situation =
                new Situation(round, Timing.of(WORKLOAD, clients), adapt, random.nextInt(5) / 4.0, 30, null);

        Selection selection = policy.select(clients, count, situation, seed);

        assertThat(selection.picks().stream().map(Pick::client))
                .hasSize(Math.min(count, size))
                .doesNotHaveDuplicates()
                .isSubsetOf(clients);
        assertThat(clients).allSatisfy(client -> {
            assertThat(situation.iterations(client)).isBetween(1, 200);
            assertThat(policy.whyNot(client, situation, selection.cutoff()))
                    .isNotBlank()
                    .doesNotContain("NaN");
        });
        List<Candidate> reordered = new ArrayList<>(clients);
        Collections.shuffle(reordered, random);
        assertThat(policy.select(reordered, count, situation, seed)).isEqualTo(selection);
    }

    /** Both public versions of Oort crash here within four rounds. */
    @ParameterizedTest
    @EnumSource
    void eachCopesWithFifteenPercentOnline(SelectorKind policy) {
        Random random = new Random(15);
        ClientStatistics[] histories = new ClientStatistics[300];
        Arrays.fill(histories, ClientStatistics.startingAt(0));
        for (int round = 1; round <= 99; round++) {
            List<Candidate> online = IntStream.range(0, histories.length)
                    .filter(index -> random.nextDouble() < 0.15)
                    .mapToObj(index -> new Candidate("" + index, 100, 10, 0, 0, histories[index]))
                    .toList();

            List<String> chosen = choose(policy, online, 10, round, round);

            assertThat(chosen)
                    .hasSize(10)
                    .doesNotHaveDuplicates()
                    .isSubsetOf(online.stream().map(Candidate::id).toList());
            for (String id : chosen) {
                int index = Integer.parseInt(id);
                histories[index] =
                        histories[index].chosenIn(round).withReport(1).withLoss(round, 1, random.nextDouble());
            }
        }
    }

    /** The scores that FedScale's code (percentile 30) and the Oort repository's (10) compute for these clients. */
    @ParameterizedTest
    @CsvSource({
        "30, 0.532534 0.497246 0.540240 0.608381 0.777342 0.213291 0.114248 0.074537 0.053641 0.041080",
        "10, 0.532534 0.497246 0.240107 0.152095 0.194335 0.053323 0.028562 0.018634 0.013410 0.010270"
    })
    void oortMatchesTheReferenceScores(int percentile, String scores) {
        double[] utilities = {100, 200, 300, 400, 1000, 50, 60, 70, 80, 90};
        List<Candidate> clients = IntStream.range(0, 10)
                .mapToObj(index -> reported("c" + index, utilities[index] / 100, 10 * (index + 1), index % 5 + 1))
                .toList();
        Situation situation = new Situation(10, Timing.of(WORKLOAD, clients), false, 0, percentile, null);
        UtilityScale scale =
                SelectorKind.OORT.select(clients, 3, situation, 1).cutoff().scale();

        assertThat(clients.stream()
                        .mapToDouble(client -> OortSelector.score(client, situation, scale))
                        .toArray())
                .containsExactly(
                        Arrays.stream(scores.split(" "))
                                .mapToDouble(Double::parseDouble)
                                .toArray(),
                        within(1e-6));
    }

    @ParameterizedTest
    @CsvSource({"1, 2", "30, 6", "200, 7"})
    void oortExploresLessAsRoundsPass(int round, int exploited) {
        List<Candidate> clients = IntStream.range(0, 60)
                .mapToObj(index -> index < 30 ? reported("old" + index, 1, 10, 1) : fresh("new" + index, 100, 10))
                .toList();

        assertThat(choose(SelectorKind.OORT, clients, 10, round, 1))
                .filteredOn(id -> id.startsWith("old"))
                .hasSize(exploited);
    }

    @ParameterizedTest
    @CsvSource({"1.05, 35", "2, 30", "7, 25"})
    void thePacerFollowsTheChangeInUtility(double later, int percentile) {
        Pacer pacer = Pacer.START;
        for (int round = 1; round <= 40; round++) {
            pacer = pacer.after(round, round <= 20 ? 1 : later);
        }

        assertThat(pacer.percentile()).isEqualTo(percentile);
    }

    @Test
    void drawsAreInProportionToWeight() {
        Random random = new Random(3);

        Map<Integer, Long> firsts = Stream.generate(() -> Ranking.draw(List.of(0, 1, 3, 6), 1, weight -> weight, random)
                        .get(0))
                .limit(10_000)
                .collect(Collectors.groupingBy(Function.identity(), Collectors.counting()));

        assertThat(firsts)
                .doesNotContainKey(0)
                .allSatisfy((weight, times) -> assertThat(times).isCloseTo(1000L * weight, within(150L)));
    }

    @Test
    void randomGivesEachTheSameChance() {
        List<Candidate> clients = List.of(fresh("a", 1, 1), fresh("b", 1000, 1), fresh("c", 1, 1000), fresh("d", 1, 1));

        Map<String, Long> times = IntStream.range(0, 4000)
                .mapToObj(
                        seed -> choose(SelectorKind.RANDOM, clients, 1, 1, seed).get(0))
                .collect(Collectors.groupingBy(Function.identity(), Collectors.counting()));

        assertThat(times.values())
                .hasSize(4)
                .allSatisfy(count -> assertThat(count).isCloseTo(1000L, within(100L)));
    }

    @Test
    void powerOfChoiceTakesTheUnseenAndThenTheHighestLoss() {
        List<Candidate> clients = List.of(
                reported("low", 1, 1, 1), reported("high", 3, 99, 1), reported("mid", 2, 1, 1), fresh("unseen", 1, 1));

        assertThat(choose(SelectorKind.POWER_OF_CHOICE, clients, 2, 2, 1)).containsExactly("unseen", "high");
    }

    @Test
    void fedCsTakesThoseThatFitTheDeadlineEvenIfTheyWereNotAsked() {
        List<Candidate> clients = IntStream.range(0, 50)
                .mapToObj(index -> reported("c" + index, 1, index < 2 ? 500 : 700 + index, 1))
                .toList();

        assertThat(choose(SelectorKind.FEDCS, clients, 3, 2, 1)).containsExactlyInAnyOrder("c0", "c1", "c2");
    }

    @Test
    void balancedPrefersTheClientThatDelivers() {
        ClientStatistics steady = new ClientStatistics(4, 4, 1, 1, 1, 1, 1);
        List<Candidate> clients = List.of(
                new Candidate("steady", 100, 0, 0, 3600, steady),
                new Candidate("flickers", 100, 0, 0, 30, steady),
                new Candidate("fails", 100, 0, 0, 3600, new ClientStatistics(4, 1, 1, 1, 1, 1, 1)));

        assertThat(IntStream.range(0, 10)
                        .mapToObj(seed -> choose(SelectorKind.BALANCED, clients, 1, 2, seed)
                                .get(0)))
                .containsOnly("steady");
    }

    /** With n clients and f places a round under the floor, nobody waits more than n / f rounds. */
    @ParameterizedTest
    @CsvSource({"10, 20", "2, 100"})
    void theFairnessFloorBoundsTheWaitOfTheWorstClient(int places, int longestWait) {
        Map<String, ClientStatistics> histories = new TreeMap<>();
        IntStream.range(0, 40)
                .forEach(index ->
                        histories.put("c" + index, new ClientStatistics(0, 0, 0, 1, index, index, 41 - index)));
        for (int round = 1; round <= 3 * longestWait; round++) {
            int now = round;
            List<Candidate> clients = histories.entrySet().stream()
                    .map(entry -> new Candidate(entry.getKey(), 100, 0, 0, 0, entry.getValue()))
                    .toList();
            for (String id : choose(SelectorKind.BALANCED, clients, places, round, round)) {
                histories.compute(
                        id, (key, statistics) -> statistics.chosenIn(now).withReport(statistics.secondsPerIteration()));
            }

            assertThat(histories.values())
                    .allSatisfy(statistics ->
                            assertThat(now - statistics.waitingSince()).isLessThan(longestWait));
        }
    }

    @Test
    void iterationsFillThePaceWithinTheirBounds() {
        List<Candidate> clients = List.of(
                fresh("instant", 100_000, 10_000),
                fresh("small", 100, 20),
                fresh("quick", 100_000, 20),
                fresh("median", 100_000, 10),
                fresh("slow", 100_000, 5),
                fresh("slower", 100_000, 4),
                fresh("stuck", 100_000, 0.1));
        Timing timing = Timing.of(WORKLOAD, clients);

        assertThat(clients.stream().map(timing::fittedIterations)).containsExactly(200, 20, 40, 20, 10, 8, 5);
    }

    @Test
    void measuredTimesCorrectTheUnitOfDeclaredOnes() {
        Candidate measured = new Candidate(
                "measured", 100, 10, 0, 0, ClientStatistics.startingAt(0).withReport(0.01));
        Candidate twiceAsFast = fresh("declared", 100, 20);

        assertThat(Timing.of(WORKLOAD, List.of(measured, twiceAsFast)).seconds(twiceAsFast))
                .isCloseTo(0.1, within(1e-9));
    }

    @ParameterizedTest
    @EnumSource(SelectorKind.class)
    void aClientWithNoDataTakesOnlyAPlaceThatIsLeftOver(SelectorKind policy) {
        List<Candidate> clients = List.of(
                fresh("empty", 0, 1000),
                fresh("small", 1, 1),
                new Candidate("undeclared", null, 1, 0, 0, ClientStatistics.startingAt(0)));

        assertThat(choose(policy, clients, 2, 5, 1)).containsExactlyInAnyOrder("small", "undeclared");
        assertThat(choose(policy, clients, 3, 5, 1)).contains("empty");
    }

    @ParameterizedTest
    @CsvSource({"BALANCED, waited longest, 20", "OORT, exploration, 30"})
    void placesThatAreGivenOneByOneKeepTheSelectorsShares(SelectorKind policy, String words, int ofHundred) {
        List<Candidate> clients = List.of(reported("known", 1, 1, 1), fresh("new", 100, 10));
        Timing timing = Timing.of(WORKLOAD, clients);

        assertThat(LongStream.range(0, 100)
                        .mapToObj(turn ->
                                policy.select(clients, 1, new Situation(99, timing, false, 0.2, 30, turn), turn))
                        .filter(selection -> selection.picks().get(0).reason().contains(words)))
                .hasSize(ofHundred);
    }

    private static List<String> choose(SelectorKind policy, List<Candidate> clients, int count, int round, long seed) {
        Situation situation =
                new Situation(round, Timing.of(WORKLOAD, clients), policy == SelectorKind.BALANCED, 0.2, 30, null);
        return policy.select(clients, count, situation, seed).picks().stream()
                .map(pick -> pick.client().id())
                .toList();
    }

    private static Candidate fresh(String id, int samples, double computeCapacity) {
        return new Candidate(id, samples, computeCapacity, 0, 0, ClientStatistics.startingAt(0));
    }

    private static Candidate reported(String id, double loss, double seconds, int round) {
        return new Candidate(
                id,
                100,
                0,
                0,
                0,
                new ClientStatistics(1, 1, round, round, loss, loss, seconds / WORKLOAD.iterations()));
    }

    /** Zeros, ties and the extremes that the API lets through. */
    private static Candidate odd(String id, boolean explored, int round, Random random) {
        double[] figures = {0, 1e-9, 1, 1, 50, 1e15};
        DoubleSupplier figure = () -> figures[random.nextInt(figures.length)];
        ClientStatistics statistics = explored
                ? new ClientStatistics(
                        2,
                        1,
                        1,
                        1 + random.nextInt(round),
                        figure.getAsDouble(),
                        figure.getAsDouble(),
                        figure.getAsDouble())
                : ClientStatistics.startingAt(0);
        return new Candidate(
                id,
                (int) figure.getAsDouble(),
                figure.getAsDouble(),
                figure.getAsDouble(),
                figure.getAsDouble(),
                statistics);
    }
}
