package dev.ballast.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.binding.Machines;
import dev.ballast.testing.Api;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class DevicesCommandTest {
    private static final String TOPOLOGY =
            "      NPU3  NPU5  CPU Affinity\nNPU3  X     HCCS  0-3\nNPU5  HCCS  X     0-3";

    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    @TempDir
    private Path folder;

    @Test
    void printsOnlyWhatASavedOutputStates() throws IOException {
        Path saved = Files.writeString(folder.resolve("topo"), TOPOLOGY.replace("\n", "\r\n"), StandardCharsets.UTF_16);

        assertThat(devices("--from", saved, "--json")).isZero();

        JsonNode printed = Api.JSON.readTree(out.toString());
        assertThat(printed.at("/devices/1/id").asInt()).isEqualTo(5);
        assertThat(printed.at("/devices/1/cpus").asString()).isEqualTo("0-3");
        assertThat(printed.get("allotment")).isEmpty();
    }

    @Test
    void showsTheAllotmentOnceItHasALayout() {
        String lscpu = "Socket(s):  1\nNUMA node(s):  2\nNUMA node0 CPU(s):  0-3\nNUMA node1 CPU(s):  4-7";

        assertThat(devices(
                        "--from",
                        Machines.write(folder.resolve("topo"), TOPOLOGY),
                        Machines.write(folder.resolve("lscpu"), lscpu)))
                .isZero();

        assertThat(out).hasToString("""
                Device  Card  Tool's CPUs
                3       3     0-3
                5       5     0-3

                Device  Gets CPUs  Count  Nodes  Local CPUs  Locality
                3       0-3        4      0      0-7         tool
                5       4-7        4      1      0-7         tool
                """);
        assertThat(err.toString()).contains("hyper-threads");
    }

    @Test
    void allotsForAnotherHostsSysfsAndCpuset() {
        Path sysfs = Machines.writeSysfs(folder.resolve("sys"), Machines.kunpeng());
        Path saved = Machines.write(folder.resolve("info"), Machines.npuInfo(4));

        assertThat(devices("--from", saved, "--sysfs", sysfs, "--allowed", "8-99", "--mode", "shared", "--json"))
                .isZero();

        assertThat(Api.JSON.readTree(out.toString()).at("/allotment/0/cpus").asString())
                .isEqualTo("8-47");
    }

    @Test
    void aToolsErrorOrAMissingFileIsBadInput() {
        assertThat(devices("--from", Machines.write(folder.resolve("topo"), "This chip does not support topo.")))
                .isEqualTo(2);
        assertThat(devices("--from", folder.resolve("absent"))).isEqualTo(2);

        assertThat(out.toString()).isEmpty();
        assertThat(err.toString()).contains("topo: the tool answered with an error", "absent: there is no such file");
    }

    private int devices(Object... arguments) {
        return Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(
                        Stream.concat(Stream.of("devices"), Stream.of(arguments).map(String::valueOf))
                                .toArray(String[]::new));
    }
}
