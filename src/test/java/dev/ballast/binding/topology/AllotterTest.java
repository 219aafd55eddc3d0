package dev.ballast.binding.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.binding.Machines;
import dev.ballast.binding.node.Sysfs;
import dev.ballast.binding.tools.ToolOutputs;
import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.HostLayout.PciFunction;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each host goes through a generated sysfs tree and the tools' text, as it would on a node. */
class AllotterTest {
    private static final String ALL_CARDS = Machines.npuInfo(0, 1, 2, 3, 4, 5, 6, 7);
    private static final String FOUR_GPUS = """
            index, pci.bus_id
            0, 00000000:1A:00.0
            1, 00000000:1B:00.0
            2, 00000000:9A:00.0
            3, 00000000:9B:00.0
            """;

    @TempDir
    private Path sysfs;

    @Test
    void kunpengCardsGetANodeEachFromTheirOwnSocket() {
        Allotment allotment =
                allotter(Machines.kunpeng(), Sharing.EXCLUSIVE, ALL_CARDS).allot();

        assertThat(cpus(allotment))
                .containsExactly("144-167", "168-191", "96-119", "120-143", "0-23", "24-47", "48-71", "72-95");
        assertThat(allotment.slices()).extracting(Slice::locality).containsOnly(Locality.SYSFS);
        assertThat(allotment.notes()).isEmpty();
        assertThat(allotment.grant(List.of(0, 1)).nodes()).containsExactly(6, 7);
    }

    @Test
    void anAmdGpusPartitionsDivideTheCoresOfTheirCard() {
        List<PciFunction> cards = List.of(
                new PciFunction(Machines.bus("1b"), "0x1002:0x74a1", 1),
                new PciFunction(Machines.bus("3d"), "0x1002:0x74a1", 1),
                new PciFunction(Machines.bus("9d"), "0x1002:0x74a1", 0));
        HostLayout host = Machines.layout(16, cpu -> cpu / 8, cpu -> cpu / 8, cpu -> cpu, cards);
        String withoutFirstCard = """
                GPU: 0
                    BDF: 0000:3d:00.0
                GPU: 1
                    BDF: 0000:3d:00.1
                GPU: 2
                    BDF: 0000:9d:00.0
                GPU: 3
                    BDF: 0000:9d:00.1
                """;

        Allotment allotment =
                allotter(host, Sharing.EXCLUSIVE, withoutFirstCard).allot();

        assertThat(cpus(allotment)).containsExactly("12-13", "14-15", "0-3", "4-7");
        assertThat(allotment.slices()).extracting(Slice::locality).containsOnly(Locality.SYSFS);
    }

    @Test
    void sharedModeGivesTheWholeSocket() {
        assertThat(cpus(allotter(Machines.kunpeng(), Sharing.SHARED, ALL_CARDS).allot()))
                .containsExactly("144-191", "144-191", "96-143", "96-143", "0-47", "0-47", "48-95", "48-95");
    }

    @Test
    void containersThatSeeOneCardEachGetWhatTheHostWouldGiveThem() {
        assertThat(cpus(allotter(Machines.kunpeng(), Sharing.EXCLUSIVE, Machines.npuInfo(0))
                        .allot()))
                .containsExactly("144-167");
        assertThat(cpus(allotter(Machines.kunpeng(), Sharing.EXCLUSIVE, Machines.npuInfo(1))
                        .allot()))
                .containsExactly("168-191");
    }

    @Test
    void hyperThreadsStayWithTheirCore() {
        HostLayout host =
                Machines.layout(40, cpu -> cpu % 20 / 10, cpu -> cpu % 20 / 10, cpu -> cpu % 20, gpusOn(0, 0, 1, 1));

        assertThat(cpus(allotter(host, Sharing.EXCLUSIVE, FOUR_GPUS).allot()))
                .containsExactly("0-4,20-24", "5-9,25-29", "10-14,30-34", "15-19,35-39");
    }

    @Test
    void sysfsOutranksTheToolsTable() {
        HostLayout host = Machines.layout(8, cpu -> cpu / 4, cpu -> cpu / 4, cpu -> cpu, gpusOn(1, 1, 0, 0));
        String wrong = "GPU0  CPU Affinity  NUMA Affinity\nGPU0  X  0-3  0";

        assertThat(cpus(allotter(host, Sharing.EXCLUSIVE, FOUR_GPUS, wrong).allot()))
                .containsExactly("4-5", "6-7", "0-1", "2-3");
    }

    @Test
    void aTruncatedListOfInterleavedCpusOnlyPointsAtItsNode() {
        HostLayout host = Machines.layout(16, cpu -> cpu % 2, cpu -> cpu % 2, cpu -> cpu, List.of());
        String topology = "GPU0  GPU1  CPU Affinity\nGPU0  X  SYS  0,2,4\nGPU1  SYS  X  1,3,5";

        Allotment allotment = allotter(host, Sharing.EXCLUSIVE, topology).allot();

        assertThat(cpus(allotment)).containsExactly("0,2,4,6,8,10,12,14", "1,3,5,7,9,11,13,15");
        assertThat(allotment.slices()).extracting(Slice::locality).containsOnly(Locality.TOOL);
    }

    @Test
    void aNodeWithoutCpusLocatesNothing() {
        CpuSet all = CpuSet.parse("0-71");
        HostLayout host = new HostLayout(
                all, List.of(new NumaNode(0, all), new NumaNode(1, CpuSet.EMPTY)), List.of(all), null, gpusOn(1));
        String topology = "GPU0  CPU Affinity  NUMA Affinity  GPU NUMA ID\nGPU0  X  0-71  0  1";

        assertThat(allotter(host, Sharing.EXCLUSIVE, "index, pci.bus_id\n0, 00000000:1A:00.0", topology)
                        .allot()
                        .slices())
                .containsExactly(new Slice(0, all, List.of(0), all, Locality.TOOL));
    }

    @Test
    void withoutLocalityTheOnlineCpusAreSlicedEvenlyAndItSaysSo() {
        HostLayout host = new HostLayout(CpuSet.parse("0,2,4,6,8,10,12,14"), null, null, null, gpusOn(-1, -1, -1, -1));

        Allotment allotment = allotter(host, Sharing.EXCLUSIVE, FOUR_GPUS).allot();

        assertThat(cpus(allotment)).containsExactly("0,2", "4,6", "8,10", "12,14");
        assertThat(allotment.notes()).singleElement().asString().contains("devices 0, 1, 2 and 3", "sliced evenly");
    }

    @Test
    void aWideCpusetCutsTheHostWideSlices() {
        Allotment allotment = allotter(Machines.kunpeng(), Sharing.EXCLUSIVE, Machines.npuInfo(4, 5))
                .allot(CpuSet.parse("4-191"));

        assertThat(cpus(allotment)).containsExactly("4-23", "24-47");
    }

    @Test
    void aNarrowCpusetIsDividedAmongTheVisibleDevices() {
        Allotment allotment = allotter(Machines.kunpeng(), Sharing.EXCLUSIVE, Machines.npuInfo(0, 4))
                .allot(CpuSet.parse("20-27"));

        assertThat(cpus(allotment)).containsExactly("24-27", "20-23");
        assertThat(String.join("\n", allotment.notes()))
                .contains("cpuset 20-27", "no local core is free and allowed for device 0");
    }

    @Test
    void devicesShareCpusOnlyWhenThereAreTooFew() {
        HostLayout host = Machines.layout(4, cpu -> 0, cpu -> 0, cpu -> cpu / 2, gpusOn(0, 0, 0, 0));
        Allotter allotter = allotter(host, Sharing.EXCLUSIVE, FOUR_GPUS);

        assertThat(cpus(allotter.allot())).containsExactly("0", "1", "2", "3");
        assertThat(cpus(allotter.allot(CpuSet.parse("2-3")))).containsExactly("2", "3", "2", "3");
        assertThat(allotter.allot(CpuSet.parse("2-3")).notes())
                .anyMatch(note -> note.contains("fewer CPUs than devices"));
        assertThatThrownBy(() -> allotter.allot(CpuSet.of(9))).hasMessageContaining("none of the allowed CPUs '9'");
    }

    private Allotter allotter(HostLayout host, Sharing sharing, String... outputs) {
        ToolOutputs tools = new ToolOutputs();
        Stream.of(outputs).forEach(tools::read);
        return new Allotter(tools.inventory().devices(), new Sysfs(Machines.writeSysfs(sysfs, host)).layout(), sharing);
    }

    private static List<PciFunction> gpusOn(int... nodes) {
        List<String> buses = List.of("1a", "1b", "9a", "9b");
        return IntStream.range(0, nodes.length)
                .mapToObj(gpu -> new PciFunction(Machines.bus(buses.get(gpu)), Machines.GPU, nodes[gpu]))
                .toList();
    }

    private static List<String> cpus(Allotment allotment) {
        return allotment.slices().stream().map(slice -> slice.cpus().toString()).toList();
    }
}
