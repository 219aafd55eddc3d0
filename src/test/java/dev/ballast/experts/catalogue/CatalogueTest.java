package dev.ballast.experts.catalogue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Scorer;
import dev.ballast.experts.planner.Shape;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.testing.RecordedData;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class CatalogueTest {
    private static final ExpertSize DEEPSEEK_V3 = ExpertSize.gated(7168, 2048, 44_040_192);

    @ParameterizedTest
    @CsvSource(textBlock = """
            NVIDIA H100 80GB HBM3, H100
            NVIDIA H100 PCIe, H100_PCIE
            NVIDIA H20, H20
            NVIDIA H20-3e, H20_3E
            NVIDIA H200, H200
            NVIDIA GB200, GB200
            NVIDIA B300 SXM6 AC, B300
            NVIDIA A100-SXM4-80GB, A100
            NVIDIA A100-SXM4-40GB, A100_40GB
            NVIDIA RTX PRO 6000 Blackwell Server Edition, RTX_PRO_6000
            AMD Instinct MI300X, MI300X
            AMD Instinct MI355 OAM, MI355X
            Ascend910B3, ASCEND_910B
            Ascend910B4-1, ASCEND_910B4
            Ascend910_9392, ASCEND_910C
            """)
    void aDeviceIsKnownByTheNameThatTorchGivesIt(String name, Hardware hardware) {
        assertThat(Hardware.named(name)).isEqualTo(hardware);
    }

    @ParameterizedTest
    @EnumSource
    void everyLabelNamesItsOwnEntry(Hardware hardware) {
        assertThat(Hardware.named(hardware.label())).isEqualTo(hardware);
        assertThat(Backend.values())
                .allSatisfy(backend -> assertThat(
                                Catalogue.estimate(DEEPSEEK_V3, hardware.label(), backend.label(), 16, 2, 64)
                                        .source())
                        .contains(
                                hardware.measured()
                                        ? "Compute is scaled from measurements"
                                        : "Compute is estimated from the data sheet"));
    }

    @Test
    void anUnknownNameListsTheKnownOnes() {
        assertThatThrownBy(() -> Hardware.named("NVIDIA GH200 480GB"))
                .hasMessageContainingAll("GH200", "a100,", "ascend-910c");
        assertThatThrownBy(() -> Backend.named("moonep"))
                .hasMessageContainingAll("moonep", "deepep-low-latency", "auto");
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            h200, none, 4, 4096, NONE
            h200, auto, 4, 4096, NONE
            b200, auto, 4, 4096, NONE
            gb200, auto, 8, 4096, RANK
            h200, deepep, 4, 4096, PICK
            h200, deepep, 4, 65536, NODE
            h200, deepep_high_throughput, 4, 4096, NODE
            910b, MC2, 4, 4096, PICK
            """)
    void aBackendsNameMayStandForSeveralKernels(
            String hardware, String backend, int hosts, int batch, Exchange exchange) {
        assertThat(Catalogue.estimate(DEEPSEEK_V3, hardware, backend, 32, hosts, batch)
                        .costs()
                        .exchange())
                .isEqualTo(exchange);
    }

    @ParameterizedTest
    @CsvSource({
        "h200, 32, 8, 8",
        "h200, 32, , 4",
        "h200, 36, , 6",
        "gb200, 32, 8, 1",
        "gb200, 144, 36, 2",
        "a3, 64, 4, 1"
    })
    void aNodeIsADomainOfFastLinks(String hardware, int ranks, Integer hosts, int nodes) {
        assertThat(Hardware.named(hardware).nodes(ranks, hosts)).isEqualTo(nodes);
    }

    @Test
    void costsFollowTheWidthOfTheWeights() {
        Costs eight =
                Catalogue.estimate(DEEPSEEK_V3, "h100", "deepep", 16, 2, 64).costs();
        Costs four = Catalogue.estimate(ExpertSize.gated(7168, 2048, 22_020_096), "h100", "deepep", 16, 2, 64)
                .costs();

        assertThat(four.expertRead()).isEqualTo(eight.expertRead() / 2);
        assertThat(four.expertPick()).as("an H100 widens 4 bits to 16").isEqualTo(eight.expertPick() * 2);
        assertThat(eight.expertTransfer()).as("44 MB at 400 Gb/s").isCloseTo(880, withinPercentage(10));
    }

    /** The measured picks were dealt evenly and not drawn, which the model matches once every slot has some. */
    @Test
    void computeMatchesTheMeasurements() throws IOException {
        Map<String, Double> errors = new TreeMap<>();
        for (String[] row : rows("experts.csv")) {
            int ranks = Integer.parseInt(row[2]);
            int batch = Integer.parseInt(row[3]);
            boolean decode = row[1].equals("decode");
            // A shorter prefill takes as long as its kernels' launches, which the model leaves out.
            if (decode ? batch >= 64 : batch >= 65_536) {
                StepTime time = time(
                        row[0], decode ? "deepep-low-latency" : "deepep-normal", ranks, Math.max(1, ranks / 8), batch);
                errors.put(String.join(",", row), time.compute() / Double.parseDouble(row[4]) - 1);
            }
        }
        assertClose(errors);
    }

    @Test
    void theExchangeMatchesTheMeasurements() throws IOException {
        Map<String, Double> errors = new TreeMap<>();
        for (String[] row : rows("exchange.csv")) {
            int nodes = Integer.parseInt(row[2]);
            int batch = 8 * nodes * Integer.parseInt(row[3]);
            // The normal kernels were erratic on 8 nodes.
            if (nodes < 8 || !row[1].equals("deepep-normal")) {
                errors.put(
                        String.join(",", row),
                        time(row[0], row[1], 8 * nodes, nodes, batch).exchange() / Double.parseDouble(row[6]) - 1);
            }
        }
        assertClose(errors);
    }

    private static void assertClose(Map<String, Double> errors) {
        double[] sizes =
                errors.values().stream().mapToDouble(Math::abs).sorted().toArray();
        assertThat(errors)
                .hasSizeGreaterThan(100)
                .allSatisfy((row, error) -> assertThat(error).as(row).isBetween(-0.15, 0.15));
        assertThat(sizes[sizes.length / 2]).isLessThan(0.05);
    }

    private static List<String[]> rows(String file) throws IOException {
        return Files.readAllLines(RecordedData.path("gpu-times/" + file)).stream()
                .skip(1)
                .map(line -> line.split(",", -1))
                .toList();
    }

    private static StepTime time(String hardware, String backend, int ranks, int hosts, int batch) {
        CostEstimate estimate = Catalogue.estimate(DEEPSEEK_V3, hardware, backend, ranks, hosts, batch);
        Shape shape = new Shape(1, 256, ranks, 256, estimate.nodes(), 0);
        long[][] even = new long[1][256];
        Arrays.fill(even[0], 1000);
        return Scorer.of(
                        PlanRequest.of(shape, even).withCosts(estimate.costs()).withBatch(batch, 8),
                        Placements.initial(shape),
                        null)
                .time();
    }
}
