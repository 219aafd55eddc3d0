package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Replicas that say what their steps cost. */
class TimedCyclesTest extends EngineServerTest {
    private static Map<String, Object> deployment(Object... changes) {
        Map<String, Object> facts = fields(
                "hardware",
                "NVIDIA H100 80GB HBM3",
                "backend",
                "deepep_low_latency",
                "hidden",
                7168,
                "expertWidth",
                2048,
                "expertBytes",
                44_040_192,
                "picks",
                2,
                "batch",
                4000,
                "dispatch",
                "EVEN");
        facts.putAll(fields(changes));
        return facts;
    }

    private static List<Object> timing(int steps, double seconds) {
        return List.of(fields("phase", "DECODE", "tokens", 4096, "steps", steps, "seconds", seconds));
    }

    private static byte[] npy(String shape, int... values) {
        byte[] header = ("{'descr': '|u1', 'fortran_order': False, 'shape': (" + shape + ")}\n")
                .getBytes(StandardCharsets.US_ASCII);
        ByteBuffer file = ByteBuffer.allocate(10 + header.length + values.length)
                .put(new byte[] {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (byte) header.length, 0})
                .put(header);
        IntStream.of(values).forEach(value -> file.put((byte) value));
        return file.array();
    }

    @Test
    void namesGiveCostsAndAnUnknownOneGivesANote() {
        declareEngine();
        JsonNode timed =
                cycle("a", 1, START, SKEWED, "deployment", deployment()).ok();
        JsonNode unknown = cycle("b", 1, START, SKEWED, "deployment", deployment("hardware", "abacus"))
                .ok();

        assertThat(timed.at("/timeAfter/total").asDouble())
                .isPositive()
                .isLessThan(timed.at("/timeBefore/total").asDouble());
        assertThat(change(timed.get("rearrangement").asLong()).get("timeAfter")).isEqualTo(timed.get("timeAfter"));
        assertThat(replica("a").at("/deployment/batch").asInt()).isEqualTo(4096);
        assertThat(unknown.get("moves").asInt()).isPositive();
        assertThat(unknown.get("timeAfter").isNull()).isTrue();
        assertThat(unknown.at("/notes/0").asString()).contains("plans are for balance", "abacus");
    }

    @Test
    void theBatchThatIsPlannedForRisesAtOnceAndFallsSlowly() {
        declareEngine();
        int[] served = {4000, 500, 500, 4000, 500, 500, 500, 500, 500, 500, 500};

        List<Integer> planned = IntStream.range(0, served.length)
                .mapToObj(index -> {
                    cycle("a", index + 1, START, SKEWED, "deployment", deployment("batch", served[index]))
                            .ok();
                    return replica("a").at("/deployment/batch").asInt();
                })
                .toList();

        assertThat(planned).containsExactly(4096, 3072, 2048, 4096, 3072, 2048, 1536, 1024, 768, 512, 512);
    }

    @Test
    void aTableComesOnceAndAgainOnlyIfTheEngineLacksIt() {
        declareEngine();
        Object facts = deployment("tables", "PER_RANK");
        Api.Reply first = cycle("a", 1, START, SKEWED, "deployment", facts);
        int[][] placed = next(first);
        String id = first.ok().get("tableId").asString();
        assertThat(first.ok().at("/table/1"))
                .hasSize(4)
                .allSatisfy(slots -> assertThat(slots.valueStream().map(slot -> placed[1][slot.asInt()]))
                        .containsExactly(0, 1, 2, 3, 4, 5, 6, 7));

        Api.Reply same =
                cycle("a", 2, placed, SKEWED, "deployment", facts, "changesOnly", true, "routes", true, "tableId", id);
        assertThat(same.ok().get("changedLayers")).isEmpty();
        assertThat(same.text()).hasSizeLessThan(600).contains(id);
        JsonNode lost = cycle("a", 3, placed, SKEWED, "deployment", facts, "changesOnly", true)
                .ok();
        assertThat(lost.get("changedLayers")).hasSize(2);
        assertThat(lost.get("table")).isEqualTo(first.ok().get("table"));
        assertThat(states()).containsExactly("DONE");
    }

    @Test
    void ranksThatRouteTheSameTokensGetEqualTables() {
        declareEngine("dispatch", "TABLE");
        JsonNode equal = cycle("a", 1, START, SKEWED, "deployment", deployment("tables", "EQUAL", "batch", 4))
                .ok();
        JsonNode unable =
                cycle("b", 1, START, SKEWED, "deployment", deployment()).ok();
        JsonNode joining = api.put(
                        path + "/replicas/c/start",
                        fields("ranks", 4, "slots", 12, "deployment", deployment("tables", "EQUAL")))
                .ok();

        for (JsonNode answer : List.of(equal, joining)) {
            assertThat(answer.get("table"))
                    .hasSize(2)
                    .allSatisfy(layer -> assertThat(layer).containsOnly(layer.get(0)));
        }
        assertThat(unable.get("table").isNull()).isTrue();
    }

    @Test
    void aTableFollowsItsExpertsWhenAnEngineOrdersARanksSlotsOtherwise() {
        declareEngine("dispatch", "TABLE");
        int[][] held = next(cycle("a", 1, START, SKEWED));
        int first = held[0][0];
        held[0][0] = held[0][2];
        held[0][2] = first;

        assertThat(cycle("a", 2, held, SKEWED).ok().at("/table/0"))
                .hasSize(4)
                .allSatisfy(slots -> assertThat(slots.valueStream().map(slot -> held[0][slot.asInt()]))
                        .containsExactly(0, 1, 2, 3, 4, 5, 6, 7));
    }

    @Test
    void aPlanFromStepsIsJudgedOnStepsThoughTheirSumIsBalanced() {
        declareEngine("slots", 8);
        long[] even = {900, 900, 100, 100, 900, 900, 100, 100};
        long[] odd = {100, 100, 900, 900, 100, 100, 900, 900};
        List<long[][]> steps = IntStream.range(0, 16)
                .mapToObj(step -> step % 2 == 0 ? new long[][] {even, even} : new long[][] {odd, odd})
                .toList();
        long[] sum = LongStream.generate(() -> 8000).limit(8).toArray();
        int[][] held = {{0, 1, 2, 3, 4, 5, 6, 7}, {2, 3, 0, 1, 4, 5, 6, 7}};

        Api.Reply answer = cycle("a", 1, held, new long[][] {sum, sum}, "steps", steps);
        assertThat(answer.ok().get("balanceBefore").asDouble()).isOne();
        assertThat(reason(answer)).contains("moves to change the balance of single steps by +0.444");
    }

    @Test
    void aMoveWaitsUntilStayingHasCostAsMuchAsItsStall() {
        declareEngine();
        int[][] placed = next(cycle("a", 1, START, SKEWED));
        cycle("a", 2, placed, SKEWED, "stallSeconds", 30, "timing", timing(100, 1))
                .ok();

        assertThat(reason(cycle("a", 3, placed, SHIFTED, "timing", timing(100, 1))))
                .contains("would stall serving");
        assertThat(moves(cycle("a", 4, placed, SHIFTED, "timing", timing(100_000, 1000))))
                .isPositive();
    }

    @Test
    void shadowModeComparesTimeAndStalls() {
        declareEngine("shadow", true);
        int[][] enginesOwn = {{3, 1, 2, 0, 4, 5, 6, 7, 0, 1, 2, 3}, START_ROW};
        cycle("a", 1, START, SKEWED, "deployment", deployment()).ok();
        cycle("a", 2, enginesOwn, SKEWED, "deployment", deployment(), "stallSeconds", 2)
                .ok();

        JsonNode shadow = replica("a").get("shadow");
        assertThat(shadow.at("/ballastTime/total").asDouble())
                .isPositive()
                .isLessThan(shadow.at("/engineTime/total").asDouble());
        assertThat(shadow.get("engineStallSeconds").asDouble()).isEqualTo(2);
        assertThat(shadow.get("ballastStallSeconds").asDouble()).isPositive();
    }

    @Test
    void oneReplicaSamplesWhereThatPaysAndItsTokensCountOnce() {
        declareEngine();
        Object byNode = deployment("backend", "deepep_high_throughput", "samples", true);
        Function<String, Boolean> starts = name -> api.put(
                        path + "/replicas/" + name + "/start",
                        fields(
                                "ranks",
                                4,
                                "slots",
                                12,
                                "deployment",
                                name.equals("decode") ? deployment("samples", true) : byNode))
                .ok()
                .get("sample")
                .asBoolean();
        assertThat(Stream.of("decode", "a", "b").map(starts)).containsExactly(false, true, false);

        JsonNode answer = cycle(
                        "a",
                        1,
                        START,
                        SKEWED,
                        "deployment",
                        byNode,
                        "routing",
                        npy("1, 2, 2", 0, 1, 6, 7),
                        "packedSteps",
                        npy("1, 2, 8", 9, 7, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 7, 9))
                .ok();
        assertThat(answer.get("sample").asBoolean()).isTrue();
        assertThat(api.get(path + "/routing").ok().get("tokens").asInt()).isOne();
        assertThat(sums()).isDeepEqualTo(SKEWED);
        cycle("a", 2, START, SKEWED, "routing", npy("1, 1, 2", 0, 1)).ok();
        assertThat(api.get("/jobs/" + job + "/events").text()).contains("ROUTING_REFUSED");
        assertThat(cycle("a", 3, START, SKEWED, "packedSteps", npy("1, 2, 2", 1, 2, 3, 4))
                        .refused(422))
                .contains("steps[0][0] must be 8 counts");
        assertThat(cycle("a", 3, START, SKEWED, "packedSteps", new byte[] {0x1f, (byte) 0x8b, 8})
                        .refused(422))
                .contains("packedSteps is no .npy file");
    }
}
