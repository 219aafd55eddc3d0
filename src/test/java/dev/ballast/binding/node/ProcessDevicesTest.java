package dev.ballast.binding.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.ballast.binding.tools.DeviceProcess;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProcessDevicesTest {
    @Test
    void aPidOnSeveralDevicesGoesWhereItsMemoryIsOrElseToAll() {
        List<ProcessDevices> claims = ProcessDevices.of(
                List.of(on(1, 5, 3000L), on(2, 5, null), on(1, 6, 100L), on(2, 6, null), on(3, 6, 1L)));

        assertThat(claims)
                .extracting(ProcessDevices::devices, ProcessDevices::reason)
                .containsExactly(
                        tuple(List.of(5), "on devices 5 and 6; most of its memory is on 5"),
                        tuple(List.of(5, 6), "on devices 5 and 6; none holds most of its memory"),
                        tuple(List.of(6), null));
    }

    @ParameterizedTest
    @CsvSource({
        "sglangschedul, sglang::scheduler_TP0, true",
        "VLLMWorker_TP, VLLM::Worker_TP, true",
        "/usr/bin/python3, python3, true",
        "python, postgres, false",
        "sh, shutdown, false",
        "???, '', false"
    })
    void namesMatchAsTheToolsMangleThem(String listed, String actual, boolean same) {
        assertThat(ProcessDevices.sameName(listed, actual)).isEqualTo(same);
    }

    private static DeviceProcess on(int pid, int device, Long memoryMb) {
        return new DeviceProcess(pid, null, "python", memoryMb, device, device, 0, null);
    }
}
