package dev.ballast.binding.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeviceChoiceTest {
    private static final List<Device> CARDS = List.of(device(Vendor.ASCEND, 5, 0), device(Vendor.ASCEND, 6, 1));

    @Test
    void aRankCountsLogicalIdsAndNotCards() {
        assertThat(DeviceChoice.choose(CARDS, List.of(), Map.of("LOCAL_RANK", "1")))
                .containsExactly(6);
        assertThat(DeviceChoice.choose(CARDS, List.of(5), Map.of("LOCAL_RANK", "1")))
                .containsExactly(5);
        assertThat(DeviceChoice.choose(CARDS, List.of(), Map.of("ASCEND_RT_VISIBLE_DEVICES", "1")))
                .containsExactly(6);
        assertThatThrownBy(() -> DeviceChoice.choose(CARDS, List.of(0), Map.of()))
                .hasMessage("there is no device 0; this host shows devices 5 and 6");
    }

    @Test
    void mixedNvidiaCardsAreCountedOnlyInAKnownOrder() {
        List<Device> mixed = List.of(
                new Device(0, Vendor.NVIDIA, "L4", null, null, 0, null, "GPU-0", null, null, null),
                new Device(1, Vendor.NVIDIA, "H100", null, null, 1, null, "GPU-1", null, null, null));
        assertThatThrownBy(() -> DeviceChoice.choose(mixed, List.of(), Map.of("LOCAL_RANK", "0")))
                .hasMessageContaining("CUDA_DEVICE_ORDER=PCI_BUS_ID");
        assertThat(DeviceChoice.choose(mixed, List.of(), Map.of("LOCAL_RANK", "1", "CUDA_DEVICE_ORDER", "PCI_BUS_ID")))
                .containsExactly(1);
        assertThat(DeviceChoice.choose(mixed, List.of(), Map.of("CUDA_VISIBLE_DEVICES", "GPU-1")))
                .containsExactly(1);
    }

    @Test
    void aRankCountsWithinTheVisibleDevices() {
        assertThat(choose(Vendor.NVIDIA, Map.of("LOCAL_RANK", "1", "CUDA_VISIBLE_DEVICES", "3, 2")))
                .containsExactly(2);
        assertThat(choose(Vendor.NVIDIA, Map.of("LOCAL_RANK", "3", "CUDA_VISIBLE_DEVICES", "GPU-1")))
                .containsExactly(1);
        assertThat(choose(Vendor.AMD, Map.of("ROCR_VISIBLE_DEVICES", "2,3", "HIP_VISIBLE_DEVICES", "1")))
                .containsExactly(3);
        assertThat(choose(Vendor.AMD, Map.of("CUDA_VISIBLE_DEVICES", "1"))).containsExactly(1);
        assertThat(choose(Vendor.NVIDIA, Map.of())).containsExactly(0, 1, 2, 3);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            NVIDIA | CUDA_VISIBLE_DEVICES      | 0,2,-1,1          | [0, 2]
            NVIDIA | CUDA_VISIBLE_DEVICES      | 0,1,2,3,4,5,6,7   | [0, 1, 2, 3]
            NVIDIA | CUDA_VISIBLE_DEVICES      | 3,                | [3]
            NVIDIA | CUDA_VISIBLE_DEVICES      | GPU-2,GPU-9,GPU-1 | [2]
            ASCEND | ASCEND_RT_VISIBLE_DEVICES | 1,3,8             | [1, 3]
            AMD    | ROCR_VISIBLE_DEVICES      | GPU-3ABC,0        | [3, 0]
            AMD    | ROCR_VISIBLE_DEVICES      | 1,1,2             | [1]
            AMD    | HIP_VISIBLE_DEVICES       | 1,1,2             | [1, 2]
            """)
    void aListEndsWhereTheRuntimeEndsIt(Vendor vendor, String variable, String value, String visible) {
        assertThat(choose(vendor, Map.of(variable, value))).hasToString(visible);
    }

    @ParameterizedTest
    @CsvSource({
        "LOCAL_RANK, 4",
        "LOCAL_RANK, x",
        "CUDA_VISIBLE_DEVICES, ''",
        "CUDA_VISIBLE_DEVICES, -1",
        "CUDA_VISIBLE_DEVICES, '1,1'",
        "CUDA_VISIBLE_DEVICES, MIG-7"
    })
    void neverGuessesADevice(String variable, String value) {
        assertThatThrownBy(() -> choose(Vendor.NVIDIA, Map.of(variable, value)))
                .hasMessageContainingAll(variable, "'" + value + "'");
    }

    private static List<Integer> choose(Vendor vendor, Map<String, String> env) {
        return DeviceChoice.choose(
                IntStream.range(0, 4).mapToObj(id -> device(vendor, id, id)).toList(), List.of(), env);
    }

    private static Device device(Vendor vendor, int id, int logical) {
        return new Device(id, vendor, null, null, null, logical, null, "GPU-" + id + "abc", null, null, null);
    }
}
