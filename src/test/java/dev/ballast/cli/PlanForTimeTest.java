package dev.ballast.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.experts.formats.CostFiles;
import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Replay;
import dev.ballast.experts.offline.Sizing;
import dev.ballast.experts.planner.Dispatch;
import dev.ballast.experts.planner.DispatchTable;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code plan} and {@code replay} with costs. The made-up model has 1 dense layer and 2 with 32 of DeepSeek's experts. */
class PlanForTimeTest {
    private static final String MEASURED = " --batch 2048 --picks 4 --nodes 2 --costs @costs";
    private static final String NAMED = " --batch 2048 --model @config.json --hardware h200";
    private static final long[][] SKEWED = {skewed(1), skewed(7)};

    @TempDir
    private Path folder;

    private record Run(int status, String out, String err) {}

    private static long[] skewed(int stride) {
        return IntStream.range(0, 32)
                .mapToLong(expert -> 40_000_000 / (2 + expert * stride % 32))
                .toArray();
    }

    @BeforeEach
    void writeFiles() throws IOException {
        Files.writeString(folder.resolve("config.json"), """
                {"num_hidden_layers": 3, "first_k_dense_replace": 1, "n_routed_experts": 32, "num_experts_per_tok": 4,
                 "hidden_size": 7168, "moe_intermediate_size": 2048, "quantization_config": {"quant_method": "fp8"}}""");
        Files.writeString(folder.resolve("costs"), """
                {"exchange": "pick", "expertRead": 11.3, "expertPick": 0.068, "computeFixed": "20", "networkToken": 0.47,
                 "linkToken": 0.11, "exchangeFixed": 47}""");
        Files.write(folder.resolve("loads"), Api.JSON.writeValueAsBytes(SKEWED));
        Files.write(folder.resolve("trace"), Api.JSON.writeValueAsBytes(List.of(SKEWED, SKEWED, SKEWED)));
    }

    /** A word that starts with @ is a file in the test's folder. There are 48 slots on 16 ranks. */
    private Run run(String line) {
        String[] words = Arrays.stream((line + " --ranks 16 --slots 48").split(" "))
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

    private String text(String line) {
        Run run = run(line);
        assertThat(run.status()).as(run.err()).isZero();
        return run.out();
    }

    private PlanReport plan(String flags) {
        return Api.JSON.readValue(text("plan --format json " + flags), PlanReport.class);
    }

    @Test
    void theTimeIsThatOfThePrintedPlacementAndTable() {
        PlanReport plan = plan("@loads --dispatch table" + MEASURED);
        PlanRequest request = PlanRequest.of(new Shape(2, 32, 16, 48, 2, 0), SKEWED)
                .withDispatch(Dispatch.TABLE)
                .withBatch(2048, 4)
                .withCosts(CostFiles.read(folder.resolve("costs")));

        assertThat(plan.time())
                .isEqualTo(Scorer.of(request, plan.placement(), DispatchTable.ofSenders(plan.table()))
                        .time());
        assertThat(plan.time().total())
                .isStrictlyBetween(plan.timeBound(), plan.timeBefore().total());
        assertThat(text("plan @loads --format table --dispatch table" + MEASURED))
                .containsPattern("step, us +%.1f +%.1f +%.1f"
                        .formatted(plan.timeBefore().total(), plan.time().total(), plan.timeBound()));
    }

    @Test
    void withoutCostsNoTimeIsClaimed() {
        assertThat(plan("@loads --model @config.json --batch 2048"))
                .extracting(PlanReport::time, PlanReport::timeBefore, PlanReport::timeBound, PlanReport::costs)
                .containsOnlyNulls();
    }

    @Test
    void aPlansTableIsReadBackWithIt() throws IOException {
        Files.write(
                folder.resolve("dump"), Api.JSON.writeValueAsBytes(new long[][] {new long[32], SKEWED[0], SKEWED[1]}));
        PlanReport first = plan("@dump --dispatch table" + MEASURED);
        Files.write(folder.resolve("first"), first.json());

        PlanReport second = plan("@loads --from @first --max-moves 0" + MEASURED);

        assertThat(second.dispatch()).isEqualTo(Dispatch.TABLE);
        assertThat(second.timeBefore()).isEqualTo(first.time());
        assertThat(first.table()).hasSameDimensionsAs(new int[3][16][32]);
        first.table()[1][0][0] = first.table()[1][0][1];
        Files.write(folder.resolve("first"), first.json());
        assertThat(run("plan @loads --from @first" + MEASURED).err())
                .contains("in layer 1 the table sends expert 0 to slot");
    }

    @Test
    void namesGiveTheCostsTheNodesAndThePriceOfMoves() {
        PlanReport plan = plan("@loads --backend deepep_low_latency --max-moves 6" + NAMED);

        assertThat(plan.nodes()).isEqualTo(2);
        assertThat(plan.costs().expertRead()).isCloseTo(11.3, withinPercentage(5));
        assertThat(plan.moveTime())
                .isBetween(plan.costs().expertTransfer(), 6 * plan.costs().expertTransfer());
        double saving = 2 * (plan.timeBefore().total() - plan.time().total());
        assertThat(plan.stepsToRepay()).isEqualTo((long) Math.ceil(plan.moveTime() / saving));
        assertThat(plan.notes()).anyMatch(note -> note.contains("scaled from measurements"));
        assertThat(plan("@loads --backend deepep --horizon 1" + NAMED).moves()).isZero();
        assertThat(plan("@loads --backend deepep --horizon 1000000" + NAMED).moves())
                .isPositive();
    }

    @Test
    void sglangsFileHoldsThePlanForTimeUnchanged() {
        String flags = "@loads --backend deepep" + NAMED;
        int[][] file = Api.JSON.treeToValue(
                Api.JSON.readTree(text("plan --format sglang " + flags)).get("physical_to_logical_map"), int[][].class);

        assertThat(Arrays.copyOfRange(file, 1, 3))
                .isDeepEqualTo(plan(flags + " --dispatch nearest").placement());
    }

    @Test
    void sizingRecommendsSpareSlotsWhereTheyPay() {
        PlanReport plan = plan("@loads --sizing --dispatch table --backend deepep" + NAMED);

        Sizing own = plan.sizing().get(1);
        assertThat(own).extracting(Sizing::slots, Sizing::bytesPerRank).containsExactly(48, 2 * 3 * 44_040_192L);
        assertThat(own.time()).isCloseTo(plan.time().total(), withinPercentage(2));
        assertThat(own.engineFlag()).contains("num_redundant_experts 16");
        assertThat(plan.recommendedSlots()).isGreaterThan(32);
        assertThat(plan.advice()).startsWith("Use " + plan.recommendedSlots() + " slots");
    }

    @Test
    void sizingSaysWhenNothingPays() {
        // Every slot is read whatever its tokens, and no traffic depends on the placement.
        PlanReport plan = plan("@loads --sizing --batch 128 --model @config.json --hardware h200 --backend none");

        assertThat(plan.recommendedSlots()).isEqualTo(32);
        assertThat(plan.advice()).startsWith("Neither balancing nor spare slots pay");
    }

    @Test
    void aReplayCarriesItsTableAndScoresTime() {
        Replay replay =
                Api.JSON.readValue(text("replay @trace --format json --dispatch table" + MEASURED), Replay.class);

        assertThat(replay.time()).isStrictlyBetween(replay.timeBound(), replay.timeUnmoved());
        assertThat(replay.rounds().get(1).time())
                .isLessThanOrEqualTo(replay.rounds().get(0).time());
        assertThat(text("replay @trace --format table" + MEASURED)).contains("microseconds", "BOUND");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            --costs @costs --picks 4                                      | needs batch
            --costs @costs --batch 64                                     | needs picks
            --costs @costs --hardware h200                                | one or the other
            --costs @config.json                                          | 'num_hidden_layers' is not a cost
            --hardware h200 --batch 64                                    | needs a backend too, one of all-gather
            --backend deepep --batch 64                                   | needs the hardware too, one of a100
            --hardware h2000 --backend deepep                             | 'h2000' is unknown
            --hardware h200 --backend deepep --batch 64                   | give the model's config.json
            --dispatch table --format sglang                              | cannot hold a table
            --format vllm                                                 | give -o
            """)
    void whatTimeNeedsIsNamed(String flags, String cause) {
        Run run = run("plan @loads " + flags);
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains(cause);
    }
}
