package dev.ballast.binding.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.testing.Api;
import dev.ballast.testing.RecordedData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import tools.jackson.databind.JsonNode;

/** Real outputs of the vendors' tools against their model-labelled readings. */
class RecordedOutputsTest {
    @TestFactory
    Stream<DynamicTest> everyRecordingIsReadRight() throws IOException {
        Path folder = RecordedData.path("device-tools");
        return Api.JSON
                .readTree(Files.readString(folder.resolve("index.json")))
                .valueStream()
                .map(sample -> {
                    String file = sample.get("file").asString();
                    return DynamicTest.dynamicTest(
                            file, () -> check(Files.readString(folder.resolve(file)), sample.get("expect")));
                });
    }

    private static void check(String text, JsonNode expect) {
        if (expect.has("error")) {
            assertThatThrownBy(() -> new ToolOutputs().read(text)).hasMessageContaining("answered with an error");
        } else if (expect.has("nodes")) {
            assertThat(Lscpu.read(text).orElseThrow().nodes())
                    .containsExactlyElementsOf(expect.get("nodes")
                            .propertyStream()
                            .map(node -> new NumaNode(
                                    Integer.parseInt(node.getKey()),
                                    CpuSet.parse(node.getValue().asString())))
                            .toList());
        } else {
            Inventory read = new ToolOutputs().read(text).inventory();
            checkDevices(read.devices(), expect);
            checkProcesses(read, expect);
        }
    }

    private static void checkDevices(List<Device> devices, JsonNode expect) {
        Map<String, Function<Device, Object>> columns = Map.of("cpus", Device::cpus, "numa", Device::numaNodes);
        columns.forEach((name, column) -> {
            Map<String, Object> byId = new HashMap<>();
            devices.forEach(device -> byId.put(String.valueOf(device.id()), column.apply(device)));
            if (expect.has(name)) {
                assertThat((Object) Api.JSON.valueToTree(byId)).isEqualTo(expect.get(name));
            }
        });
        if (expect.has("chips_per_card")) {
            assertThat(Api.JSON.writeValueAsString(devices.stream()
                            .collect(Collectors.groupingBy(Device::card, TreeMap::new, Collectors.counting()))))
                    .isEqualTo(expect.get("chips_per_card").toString());
        }
        if (expect.has("chips")) {
            checkRows(devices, expect.get("chips"));
        }
    }

    private static void checkProcesses(Inventory read, JsonNode expect) {
        if (expect.has("pids")) {
            assertThat(read.listsProcesses()).isTrue();
            assertThat((Object) Api.JSON.valueToTree(
                            read.processes().stream().map(DeviceProcess::pid).toList()))
                    .isEqualTo(expect.get("pids"));
        }
        if (expect.has("processes")) {
            assertThat(read.listsProcesses()).isEqualTo(expect.get("processes").isArray());
            checkRows(read.processes(), expect.get("processes"));
        }
    }

    private static void checkRows(List<?> rows, JsonNode expected) {
        Map<String, String> names = Map.of("logic", "logical", "phy", "physical");
        assertThat(rows).hasSize(expected.size());
        for (int index = 0; index < rows.size(); index++) {
            JsonNode row = Api.JSON.valueToTree(rows.get(index));
            expected.get(index)
                    .forEachEntry((name, value) -> assertThat(
                                    row.get(names.getOrDefault(name, name)).asString())
                            .isEqualToIgnoringCase(value.asString()));
        }
    }
}
