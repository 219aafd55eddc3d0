package dev.ballast.binding.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.ballast.binding.Machines;
import dev.ballast.binding.node.Sysfs;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.DeviceChoice;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Made-up outputs of a host whose driver lists its two GPUs in the other order than its tools. */
class AmdOutputsTest {
    private static final String BUSES = "GPU[0]\t\t: PCI Bus: 0000:23:00.0\nGPU[1]\t\t: PCI Bus: 0000:A3:00.0\n";
    private static final String LIST = """
            GPU: 0
                BDF: 0000:23:00.0
                NODE_ID: 9
            GPU: 1
                BDF: 0000:a3:00.0
                NODE_ID: 4
            """;

    @TempDir
    private Path sys;

    private static List<Integer> choose(Inventory host, String variable, String value) {
        return DeviceChoice.choose(host.devices(), List.of(), Map.of(variable, value));
    }

    @ParameterizedTest
    @ValueSource(strings = {LIST, BUSES + "GPU[0]\t\t: Node ID: \t\t9\nGPU[1]\t\t: Node ID: \t\t4", """
            [
                {
                    "gpu": 0,
                    "bdf": "0000:23:00.0",
                    "node_id": 9
                },
                {
                    "gpu": 1,
                    "bdf": "0000:a3:00.0",
                    "node_id": 4
                }
            ]"""})
    void theRuntimeCountsByTheDriversNodes(String output) {
        Inventory host = new ToolOutputs().read(output).inventory();

        assertThat(host.devices())
                .extracting(Device::id, Device::logical, Device::bus)
                .containsExactly(tuple(0, 1, "0000:23:00.0"), tuple(1, 0, "0000:a3:00.0"));
        assertThat(choose(host, "LOCAL_RANK", "0")).containsExactly(1);
        assertThat(choose(host, "HIP_VISIBLE_DEVICES", "1")).containsExactly(0);
    }

    @Test
    void sysfsGivesTheOrderAndUuidsThatAnOldToolDoesNot() {
        Machines.write(sys.resolve("devices/system/cpu/online"), "0-1");
        assertThat(new ToolOutputs()
                        .on(new Sysfs(sys).layout())
                        .read(BUSES)
                        .inventory()
                        .notes())
                .singleElement()
                .asString()
                .contains("so the tool's was taken");
        Path nodes = sys.resolve("class/kfd/kfd/topology/nodes");
        Machines.write(nodes.resolve("0/properties"), "simd_count 0\nlocation_id 0");
        Machines.write(nodes.resolve("2/properties"), "simd_count 416\nlocation_id 41728\nunique_id 7");
        Machines.write(
                nodes.resolve("10/properties"), "simd_count 416\nlocation_id 8960\nunique_id 18446744073709551614");

        Inventory host =
                new ToolOutputs().on(new Sysfs(sys).layout()).read(BUSES).inventory();

        assertThat(host.notes()).isEmpty();
        assertThat(choose(host, "LOCAL_RANK", "0")).containsExactly(1);
        assertThat(choose(host, "ROCR_VISIBLE_DEVICES", "GPU-fffffffffffffffe")).containsExactly(0);
    }

    @Test
    void processesKeepTheToolsNumbers() {
        List<Device> devices = new ToolOutputs().read(LIST).inventory().devices();

        Inventory host = new ToolOutputs().about(devices).read("""
                GPU: 0
                    PROCESS_INFO: No running processes detected
                GPU: 1
                    PROCESS_INFO:
                        NAME: python3
                        PID: 77
                        MEMORY_USAGE:
                            GTT_MEM: 2.0 MB
                            VRAM_MEM: 1.5 GB
                """).inventory();

        assertThat(host.devices()).isEqualTo(devices);
        assertThat(host.processes())
                .extracting(DeviceProcess::pid, DeviceProcess::name, DeviceProcess::memoryMb, DeviceProcess::device)
                .containsExactly(tuple(77, "python3", 1536L, 1));
    }

    @Test
    void aWrappedListOfDevicesIsReadWhole() {
        String wrapped = "PID 9 is using 5 DRM device(s):\n0 1 2 \n3 4 \nPID 10 is using 1 DRM device(s):\n7\n";

        assertThat(new ToolOutputs().read(wrapped).inventory().processes())
                .extracting(DeviceProcess::device)
                .containsExactly(0, 1, 2, 3, 4, 7);
        assertThatThrownBy(() -> new ToolOutputs().read("PID 9 is using 5 DRM device(s):\n0 1 2"))
                .hasMessageContaining("ends within the devices of process 9");
    }
}
