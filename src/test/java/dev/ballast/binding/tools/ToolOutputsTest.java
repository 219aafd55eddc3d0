package dev.ballast.binding.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.ballast.binding.Machines;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The outputs here are made up, in the tools' layouts. RecordedOutputsTest reads real ones. */
class ToolOutputsTest {
    @Test
    void keepsCardChipLogicalAndPhysicalIdsApart() {
        Inventory host = read("""
                NPU ID   Chip ID   Chip Logic ID   Chip Phy-ID   Chip Name
                3        0         0               6             Ascend 910
                3        1         1               7             Ascend 910
                3        2         -               -             Mcu
                -1       0         -               -             Ascend 910
                """, """
                | NPU   Name      | Health       |
                | Chip  Phy-ID    | Bus-Id       |
                | 3     Ascend910 | OK           |
                | 0     6         | 0000:9D:00.0 |
                | 3     Ascend910 | OK           |
                | 1     7         | 0000:9F:00.0 |
                | NPU     Chip | Process id | Process name | Process memory(MB) | Process id in container |
                | 3       1    | 900        | a|b          | 64                 | 12                      |
                """, "Phy-ID6  Phy-ID7\nPhy-ID6  X  SIO\nPhy-ID7  SIO  X");

        assertThat(host.devices())
                .extracting(Device::id, Device::card, Device::chip, Device::logical, Device::physical, Device::bus)
                .containsExactly(tuple(6, 3, 0, 0, 6, "0000:9d:00.0"), tuple(7, 3, 1, 1, 7, "0000:9f:00.0"));
        assertThat(host.processes()).containsExactly(new DeviceProcess(900, 12, "a|b", 64L, 7, 3, 1, null));
        assertThat(host.notes()).isEmpty();
    }

    @Test
    void aCardsTopologyRowHoldsForAllItsChips() {
        Inventory host = read(
                "NPU4  CPU Affinity\nNPU4  X  8-15",
                "NPU ID  Chip ID  Chip Logic ID  Chip Name\n4  0  0  310P3\n4  1  1  310P3");

        assertThat(host.devices())
                .extracting(Device::id, device -> device.cpus().toString())
                .containsExactly(tuple(0, "8-15"), tuple(1, "8-15"));
    }

    @Test
    void readsAscend950WhichHasNoChipColumn() {
        Inventory host = read("NPU ID  Slot ID  Chip ID  Chip Phy-ID  Chip Name\n2  9  0  2  Ascend950PR", """
                | NPU ID | Name        | Health       | Power(W)    |
                |        |             | Bus-Id       | NPU Util(%) |
                | 2      | Ascend950PR | OK           | 200.0       |
                |        |             | 0000:71:00.0 | 0           |
                | NPU ID | Process id | Process name | Process memory(MB) |
                | 2      | 77         | python       | 360                |
                """);

        assertThat(host.devices()).extracting(Device::id, Device::bus).containsExactly(tuple(2, "0000:71:00.0"));
        assertThat(host.processes())
                .extracting(DeviceProcess::pid, DeviceProcess::device)
                .containsExactly(tuple(77, 2));
    }

    @Test
    void findsColumnsByNameAmongOthers() {
        Inventory host = read("  GPU0  NUMA Affinity  Power Zone  CPU Affinity\nGPU0  X  0-1  7  0-3, 8");

        assertThat(host.devices())
                .extracting(device -> device.cpus().toString(), Device::numaNodes)
                .containsExactly(tuple("0-3,8", List.of(0, 1)));
    }

    @Test
    void aBlankCellDoesNotTakeItsNeighboursValue() {
        String header = "        GPU0    CPU Affinity    NUMA Affinity   GPU NUMA ID\n";

        assertThat(read(header + "GPU0     X              1               N/A").devices())
                .extracting(Device::cpus, Device::numaNodes)
                .containsExactly(tuple(null, List.of(1)));
        assertThat(read(header + "GPU0\t X \t\t1\t\tN/A").devices())
                .extracting(Device::cpus, Device::numaNodes)
                .containsExactly(tuple(null, List.of(1)));
        assertThat(read(header + "GPU0     X      1               N/A").devices())
                .extracting(Device::cpus, Device::numaNodes)
                .containsExactly(tuple(CpuSet.of(1), null));
        assertThatThrownBy(() -> read(header + "GPU0 X 1 N/A")).hasMessageContaining("may be a CPU or a NUMA node");
    }

    @Test
    void matchesNvidiaProcessesToDevicesByAddress() {
        Inventory host = read(
                "index, name, uuid, pci.bus_id\n0, H100, GPU-a, 00000000:1A:00.0\n1, H100, GPU-b, 00010000:9A:00.0",
                "gpu_bus_id, pid, process_name, used_gpu_memory [MiB]\n00010000:9A:00.0, 5, ./a,b, [N/A]");

        assertThat(host.processes())
                .containsExactly(new DeviceProcess(5, null, "./a,b", null, 1, null, null, "10000:9a:00.0"));
    }

    @Test
    void readsPlainNvidiaSmi() {
        Inventory host = read("""
                | GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
                |   1  NVIDIA H100 80GB HBM3          On  |   00000000:19:00.0 Off |                    0 |
                | 30%   31C    P0             70W /  700W |       4MiB /  81559MiB |      0%      Default |
                |  GPU   GI   CI        PID   Type   Process name                              GPU Memory |
                |        ID   ID                                                               Usage      |
                |    1   N/A  N/A      4321      C   python train                                 512MiB |
                """);

        assertThat(host.devices())
                .extracting(Device::id, Device::name, Device::bus)
                .containsExactly(tuple(1, "NVIDIA H100 80GB HBM3", "0000:19:00.0"));
        assertThat(host.processes())
                .containsExactly(new DeviceProcess(4321, null, "python train", 512L, 1, null, null, null));
    }

    @Test
    void joinsRocmReports() {
        Inventory host = read(
                "GPU[0]\t\t: PCI Bus: 0000:0C:00.0\nGPU[1]\t\t: PCI Bus: 0000:8C:00.0",
                "GPU[0]\t\t: (Topology) Numa Node: -1\nGPU[1]\t\t: (Topology) Numa Node: 1",
                "PID 8 is using 0 DRM device(s)\nPID 9 is using 2 DRM device(s):\n0 1 \n=====");

        assertThat(host.devices())
                .extracting(Device::bus, Device::numaNodes)
                .containsExactly(tuple("0000:0c:00.0", null), tuple("0000:8c:00.0", List.of(1)));
        assertThat(host.processes())
                .extracting(DeviceProcess::pid, DeviceProcess::device)
                .containsExactly(tuple(9, 0), tuple(9, 1));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "NPU0  CPU Mask~NPU0  X  ff00; is no column",
                "NPU0  CPU Affinity~NPU0  X  0xff; not a CPU list",
                "NPU0  NPU1  CPU Affinity~NPU0  X; line 2",
                "NPU0  CPU Affinity~NPU0  X  0-3~NPU0  X  4-7; second row",
                "| NPU  Name | Health |~| 0  910B | OK |; no Bus-Id column",
                "| NPU  Name | Health |~| Chip | Bus-Id |~| 0  910B | OK |; cut short",
                "| NPU  Chip | Process id |~| 0  0 | python |; where a number belongs",
                "NVIDIA-SMI has failed; the tool answered with an error",
                "hello; no output of npu-smi",
                "~; empty"
            })
    void refusesWhatItDoesNotKnow(String lines, String message) {
        assertThatThrownBy(() -> read(lines.replace('~', '\n')))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message);
    }

    @Test
    void aRefusedOutputLeavesOnlyANote() {
        Inventory host = new ToolOutputs()
                .read(Machines.npuInfo(0))
                .tryRead("topo", "NPU0  NPU1  CPU Affinity\nNPU0  X  SYS  0-3\nNPU1  SYS  X  ?")
                .inventory();

        assertThat(host.devices()).extracting(Device::cpus).containsOnlyNulls();
        assertThat(host.notes()).singleElement().asString().startsWith("topo was not used: line 3");
        assertThat(host.listsProcesses()).isFalse();
    }

    /** A slip of the keyboard or a cut-off paste may be refused, but must not crash the reader. */
    @Property(seed = "5", tries = 1500)
    void damagedOutputsAreReadOrRefused(@ForAll long seed) {
        Random random = new Random(seed);
        List<String> samples = List.of(
                Machines.npuInfo(0, 1) + Machines.npuProcesses(Machines.npuProcess(1, 7, "python", 9)),
                "\tGPU0\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\nGPU0\t X \tSYS\t\t0\t\tN/A",
                "NPU ID  Chip ID  Chip Logic ID  Chip Name\n4  0  0  Ascend 310P3",
                "NPU ID : 4\nChip Count : 1\nProcess id:5  Process name:a  Process memory(MB):1\nChip ID : 0",
                "gpu_bus_id, pid, process_name\n00000000:9A:00.0, 5, a",
                "GPU[0]\t: (Topology) Numa Node: 1\nPID 9 is using 1 DRM device(s):\n0");
        StringBuilder text = new StringBuilder(samples.get(random.nextInt(samples.size())));
        for (int edit = random.nextInt(3); edit >= 0; edit--) {
            int at = random.nextInt(text.length());
            text.replace(at, at + random.nextInt(8), String.valueOf(" \t\n|,-9X".charAt(random.nextInt(8))));
        }

        Inventory host = new ToolOutputs().tryRead("it", text.toString()).inventory();

        assertThat(host.devices()).extracting(Device::id).doesNotHaveDuplicates();
    }

    private static Inventory read(String... texts) {
        ToolOutputs outputs = new ToolOutputs();
        Stream.of(texts).forEach(outputs::read);
        return outputs.inventory();
    }
}
