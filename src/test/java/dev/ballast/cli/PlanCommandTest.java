package dev.ballast.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.experts.formats.RoutedTokens;
import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.routing.RoutingFiles;
import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Planner;
import dev.ballast.experts.planner.Policy;
import dev.ballast.experts.planner.Routing;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** The {@code plan} and {@code replay} commands on generated loads: 3 layers of 16 experts, after 2 dense ones. */
class PlanCommandTest {
    @TempDir
    Path folder;

    private List<long[][]> steps;

    private record Run(int status, String out, String err) {
        String text() {
            assertThat(status).as(err).isZero();
            return out;
        }

        JsonNode json() {
            return Api.JSON.readTree(text());
        }

        int[][] placement() {
            return Api.JSON.treeToValue(json().get("placement"), int[][].class);
        }
    }

    @BeforeEach
    void writeLoads() throws IOException {
        Random random = new Random(11);
        long[][] base = Stream.generate(
                        () -> random.longs(16, 2, 40).map(root -> root * root).toArray())
                .limit(3)
                .toArray(long[][]::new);
        steps = Stream.generate(() -> Arrays.stream(base)
                        .map(row -> Arrays.stream(row)
                                .map(count -> count + random.nextInt(60))
                                .toArray())
                        .toArray(long[][]::new))
                .limit(6)
                .toList();
        Files.write(folder.resolve("bare"), Api.JSON.writeValueAsBytes(steps.get(0)));
        Files.write(
                folder.resolve("trace"),
                Api.JSON.writeValueAsBytes(Map.of("layer_ids", List.of(2, 3, 4), "steps", steps)));
        Files.write(folder.resolve("routing"), Api.JSON.writeValueAsBytes(RoutedTokens.generate(800, 4, 1)));
        List<long[]> everyLayer = new ArrayList<>(List.of(new long[16], new long[16]));
        everyLayer.addAll(List.of(steps.get(0)));
        Files.write(folder.resolve("sglang"), Api.JSON.writeValueAsBytes(Map.of("logical_count", everyLayer)));
    }

    /** A word that starts with @ is a file in the test's folder. The shape is 24 slots on 6 ranks unless given. */
    private Run run(String line) {
        String[] words = Arrays.stream((line.contains("--ranks") ? line : line + " --ranks 6 --slots 24").split(" "))
                .map(word ->
                        word.startsWith("@") ? folder.resolve(word.substring(1)).toString() : word)
                .toArray(String[]::new);
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(words);
        return new Run(status, out.toString(), err.toString());
    }

    private static Double stepBalance(Shape shape, int[][] placement, Dispatch dispatch, List<long[][]> steps) {
        PlanRequest request = PlanRequest.of(shape, LoadTrace.of(steps).total())
                .withDispatch(dispatch)
                .withSteps(steps);
        return Scorer.of(request, placement, null).stepBalance();
    }

    @Test
    void aPlanIsValidAndItsFiguresAreTrue() {
        Run plan = run("plan @bare --format json");
        Placements.validate(new Shape(3, 16, 6, 24, 1, 0), plan.placement());
        assertThat(plan.json().get("balance").asDouble())
                .isEqualTo(Placements.balance(steps.get(0), plan.placement(), 6))
                .isGreaterThan(plan.json().get("balanceBefore").asDouble())
                .isLessThanOrEqualTo(plan.json().at("/bound/balance").asDouble());
        assertThat(run("plan @bare --format json --threads 3").text()).isEqualTo(plan.text());
    }

    @ParameterizedTest
    @ValueSource(strings = {"sglang", "vllm-ascend", "trtllm"})
    void anEngineGetsTheSameFileHoweverTheLoadsCountLayers(String format) {
        Run fromDump = run("plan @sglang --format " + format);
        assertThat(fromDump.err()).contains("layers 0 and 1 were taken to be dense");
        assertThat(run("plan @trace --steps 0 --format " + format).text()).isEqualTo(fromDump.text());
        assertThat(run("plan @bare --dense-layers 0-1 --format " + format).text())
                .isEqualTo(fromDump.text());
    }

    @Test
    void aGuessAtTheDenseLayersIsNeverSilent() {
        assertThat(run("plan @bare --format trtllm").err()).contains("--dense-layers");
        assertThat(run("plan @bare --format trtllm --dense-layers none").err()).isEmpty();
        run("plan @sglang --format trtllm -o @old").text();
        assertThat(run("plan @bare --from @old --format trtllm").text())
                .contains("  2: [")
                .doesNotContain("  0: [");
    }

    @ParameterizedTest
    @CsvSource({"json,even", "vllm-ascend,modulo", "vllm,hash", "trtllm,even", "fastdeploy,even"})
    void everyFormatImpliesItsDispatchAndIsAStartingPoint(String format, String dispatch) {
        assertThat(run("plan @sglang -o @old --format " + format).text()).isEmpty();
        Run kept = run("plan @trace --from @old --max-moves 0 --format json");
        assertThat(kept.placement())
                .isDeepEqualTo(Arrays.copyOfRange(
                        run("plan @sglang --format json --dispatch " + dispatch).placement(), 2, 5));
        assertThat(kept.json().get("layerIds").toString()).isEqualTo("[2,3,4]");
    }

    @Test
    void aBudgetHoldsAndIsPricedInBytes() {
        Run plan = run("plan @bare --max-moves 5 --expert-bytes 1000 --format json");
        int moves = Placements.moves(Placements.initial(new Shape(3, 16, 6, 24, 1, 0)), plan.placement(), 4);
        assertThat(plan.json().get("moves").asInt()).isEqualTo(moves).isBetween(1, 5);
        assertThat(plan.json().get("bytesToMove").asLong()).isEqualTo(1000L * moves);
    }

    @Test
    void anExpertHeldTwiceOnARankIsRepaired() throws IOException {
        Shape shape = new Shape(3, 16, 6, 24, 1, 0);
        int[][] twice = Placements.initial(shape);
        twice[1][21] = twice[1][20];
        Files.write(folder.resolve("old"), Api.JSON.writeValueAsBytes(twice));
        Run plan = run("plan @bare --from @old --max-moves 0 --format json");
        Placements.validate(shape, plan.placement());
        assertThat(plan.json().get("moves").asInt()).isOne();
    }

    @Test
    void deadRanksAreEmptiedAndLostExpertsNamedByTheirModelLayer() throws IOException {
        Files.write(
                folder.resolve("old"), Api.JSON.writeValueAsBytes(Placements.initial(new Shape(3, 16, 6, 24, 1, 0))));
        Run plan = run("plan @sglang --from @old --dead-ranks 2 --format json");
        assertThat(List.of(plan.placement()))
                .allSatisfy(row -> assertThat(Arrays.copyOfRange(row, 8, 12)).containsOnly(-1));
        assertThat(plan.json().get("moves").asInt()).isEqualTo(12);
        assertThat(plan.json().get("fromDisk")).hasSize(12).first().hasToString("{\"layer\":2,\"expert\":8}");
        assertThat(run("plan @sglang --from @old --dead-ranks 2 --format sglang")
                        .err())
                .contains("SGLang's file cannot say that slots are empty");
    }

    @Test
    void growingMovesOnlyWhatTheNewRankNeeds() {
        run("plan @bare -o @old").text();
        assertThat(run("plan @bare --from @old --ranks 7 --slots 28 --format json")
                        .json()
                        .get("moves")
                        .asInt())
                .isEqualTo(12);
        assertThat(run("plan @bare --from @old --ranks 4 --slots 24").err()).contains("but not their size");
    }

    @Test
    void theTableShowsBeforeAfterAndBothCurves() {
        String flags = " --max-moves 30 --nodes 2 --expert-bytes 44000000 --move-curve --sizing";
        JsonNode plan = run("plan @sglang --format json" + flags).json();
        assertThat(run("plan @sglang --format table" + flags).text())
                .startsWith("3 layers of 16 experts in 24 slots on 6 ranks, and dense layers 0 and 1")
                .containsPattern("balance +%.4f +%.4f"
                        .formatted(
                                plan.get("balanceBefore").asDouble(),
                                plan.get("balance").asDouble()))
                .containsPattern("Moves: " + plan.get("moves") + " .* between nodes, [\\d.]+ [MG]B")
                .contains(
                        "MOVES  BALANCE",
                        "SLOTS  SPARE  BALANCE",
                        plan.at("/bound/explanation").asString());
    }

    @Test
    void aReplayFollowsThePolicyAndScoresTheNextWindow() {
        Shape shape = new Shape(3, 16, 6, 24, 1, 0);
        int[][] live = Placements.initial(shape);
        JsonNode rounds = run("replay @trace --format json").json().get("rounds");
        assertThat(rounds).hasSize(5);
        for (int round = 0; round < 5; round++) {
            int[][] next = new Planner(1)
                    .plan(Policy.request(shape, steps.subList(0, round + 1), live, round == 0))
                    .placement();
            assertThat(rounds.get(round).get("moves").asInt()).isEqualTo(Placements.moves(live, next, 4));
            assertThat(rounds.get(round).get("balance").asDouble())
                    .isEqualTo(Placements.balance(steps.get(round + 1), next, 6));
            live = next;
        }
        assertThat(run("replay @trace --window 2 --format table").text())
                .contains("each of 2 plans")
                .containsPattern("all +0\\.\\d{4} +0\\.\\d{4} +\\d+");
    }

    @ParameterizedTest
    @EnumSource(names = "TABLE", mode = EnumSource.Mode.EXCLUDE)
    void figuresAreUnderTheDispatch(Dispatch dispatch) {
        Shape shape = new Shape(3, 16, 6, 24, 2, 0);
        Run plan = run("plan @trace --nodes 2 --format json --dispatch " + dispatch);
        assertThat(plan.json().get("balance").asDouble())
                .isEqualTo(Placements.balance(LoadTrace.of(steps).total(), plan.placement(), shape, dispatch));
        assertThat(plan.json().get("stepBalance").asDouble())
                .isEqualTo(stepBalance(shape, plan.placement(), dispatch, steps));
        assertThat(plan.json().get("hops").isNull()).isTrue();
        assertThat(run("replay @trace --nodes 2 --format json --dispatch " + dispatch)
                        .json()
                        .at("/rounds/0/balanceUnmoved")
                        .asDouble())
                .isEqualTo(Placements.balance(steps.get(1), Placements.initial(shape), shape, dispatch));
    }

    @Test
    void routingGivesTheFiguresOfItsOwnStepsAndOfOthers() {
        String line = "plan --routing @routing --experts 16 --batch 100 --nodes 2 --dispatch nearest";
        Run plan = run(line + " --format json");
        Routing routing = RoutingFiles.read(folder.resolve("routing"), new RoutingFiles.Context(16, 0, 100, null))
                .routing();
        int[][] moe = Arrays.copyOfRange(plan.placement(), 1, 4);
        assertThat(Api.JSON.treeToValue(plan.json(), PlanReport.class)).satisfies(report -> {
            PlanRequest request = PlanRequest.of(new Shape(3, 16, 6, 24, 2, 0), routing.counts(16));
            Scorer truth = Scorer.of(request.withDispatch(Dispatch.NEAREST).withRouting(routing), moe, null);
            assertThat(report)
                    .extracting(PlanReport::stepBalance, PlanReport::hops, PlanReport::time)
                    .containsExactly(truth.stepBalance(), truth.hops(), null);
            assertThat(report.denseLayers()).containsExactly(0);
            assertThat(report.heldOut().stepBalance()).isCloseTo(report.stepBalance(), withinPercentage(15));
        });
        assertThat(run(line + " --format table --sizing --expert-bytes 1000000").text())
                .contains("under nearest dispatch", "HOPS", "expected on others")
                .containsPattern("24 +8 +[\\d.]+ +[\\d.]+ +12.0 MB +SGLang: --ep-num-redundant-experts 8");
    }

    @Test
    void theHeldOutFigureShowsAPlanThatFitsNoise() throws IOException {
        Random random = new Random(2);
        long[][][] unrelated = new long[200][8][];
        for (long[][] step : unrelated) {
            Arrays.setAll(step, layer -> random.longs(24, 0, 1000).toArray());
        }
        Files.write(folder.resolve("noise"), Api.JSON.writeValueAsBytes(unrelated));
        Run plan = run("plan @noise --steps 0-7 --format json");
        List<long[][]> others = List.of(unrelated).subList(8, 200);
        double truth = stepBalance(new Shape(8, 24, 6, 24, 1, 0), plan.placement(), Dispatch.EVEN, others);
        double overstated = plan.json().get("stepBalance").asDouble() - truth;
        assertThat(Math.abs(plan.json().at("/heldOut/stepBalance").asDouble() - truth))
                .isLessThan(overstated);
        assertThat(run("plan @bare --format json").json().get("heldOut").isNull())
                .isTrue();
    }

    @Test
    void anSglangExportKeepsItsStartAndSaysWhenItNeedsThePlugIn() throws IOException {
        run("plan @sglang --nodes 3 --dispatch nearest -o @planned").text();
        String line = "plan @sglang --nodes 3 --from @planned --max-moves 0 --format ";
        Run export = run(line + "sglang");
        assertThat(export.json().at("/physical_to_logical_map/2"))
                .isEqualTo(run(line + "json").json().at("/placement/2"));
        assertThat(export.err()).contains("plug-in");
        assertThat(run(line + "sglang --dispatch even").err()).isEmpty();
    }

    @Test
    void aHigherPriceBuysFewerMoves() {
        assertThat(run("plan @bare --move-price 0.05 --format json")
                        .json()
                        .get("moves")
                        .asInt())
                .isGreaterThan(run("plan @bare --move-price 100 --format json")
                        .json()
                        .get("moves")
                        .asInt());
    }

    @Test
    void aReplayHasBaselines() throws IOException {
        Files.writeString(folder.resolve("skewed"), "[[[90, 10, 10, 10]], [[90, 10, 10, 10]]]");
        JsonNode replay =
                run("replay @skewed --ranks 2 --slots 6 --format json").json();
        assertThat(replay.at("/baselines/0/balance").asDouble()).isEqualTo(1);
        assertThat(replay.at("/baselines/1/balance").asDouble()).isEqualTo(0.6);
        // vllm-ascend starts with experts 0, 1, 2 and 2, 3, 0.
        Files.writeString(folder.resolve("skewed"), "[[[10, 90, 10, 10]], [[10, 90, 10, 10]]]");
        assertThat(run("replay @skewed --ranks 2 --slots 6 --dispatch modulo --format json")
                        .json()
                        .at("/baselines/0/balance")
                        .asDouble())
                .isEqualTo(0.6);
        assertThat(run("replay --routing @routing --experts 16 --batch 100 --window 4 --nodes 2 --format table")
                        .text())
                .contains("HOPS", "engine's start", "no balancing");
    }

    @Test
    void aLogGetsALineOfProgressNowAndThen() {
        StringWriter log = new StringWriter();
        AtomicLong nanos = new AtomicLong();
        try (ProgressLine progress = new ProgressLine(new PrintWriter(log), false, "layer", nanos::get)) {
            for (int second = 1; second <= 7; second++) {
                nanos.addAndGet(1_000_000_000);
                progress.report(second, 58);
            }
        }
        assertThat(log).hasToString("ballast: planned 5 of 58 layers\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            plan @absent                            | absent: there is no such file
            plan @bare --ranks 5 --slots 24         | 25 would
            plan @bare --format xml                 | 'xml' is not a placement format
            plan @bare --dead-ranks 0-2             | cannot hold 16 experts
            plan @bare --dead-ranks 3-1             | --dead-ranks is '3-1'
            plan @bare --dense-layers 3             | a list and not a count
            plan @bare --mode fresh --max-moves 3   | no budget
            plan @bare --expert-bytes -1            | -1 bytes
            plan @bare -o @absent/plan.json         | its folder does not exist
            plan @bare --from @sglang               | sglang: the JSON has no placement
            plan                                    | or give --routing
            plan @routing                           | and not counts
            plan @bare --routing @routing           | one or the other
            plan --routing @routing --batch 8       | routing needs experts
            plan --routing @routing --experts 16    | routing needs batch
            plan @bare --move-price 1 --mode fresh  | only a priced plan
            replay @bare                            | a replay needs two windows
            replay @trace --window 0                | must have 1 or more
            replay @trace --format sglang           | table or json
            """)
    void badInputExitsWithTwoAndNamesTheCause(String line, String cause) {
        Run run = run(line);
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.out()).isEmpty();
        assertThat(run.err()).startsWith("ballast: ").contains(cause);
    }

    @Test
    void aRefusedPlanLeavesTheOldFile() throws IOException {
        Files.writeString(folder.resolve("old"), "kept");
        assertThat(run("plan @bare --dead-ranks 1 --format trtllm -o @old").status())
                .isEqualTo(2);
        assertThat(folder.resolve("old")).hasContent("kept");
    }

    @Test
    void progressShowsOnlyOnLongWorkAndIsWiped() {
        StringWriter terminal = new StringWriter();
        AtomicLong nanos = new AtomicLong();
        try (ProgressLine progress = new ProgressLine(new PrintWriter(terminal), true, "layer", nanos::get)) {
            progress.report(1, 58);
            nanos.set(1_000_000_000);
            progress.report(2, 58);
            progress.report(3, 58);
        }
        assertThat(terminal).hasToString("\r\033[Kplanned 2 of 58 layers\r\033[K");
    }
}
