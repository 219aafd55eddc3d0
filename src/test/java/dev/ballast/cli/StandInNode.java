package dev.ballast.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ballast.binding.Machines;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.HostLayout.PciFunction;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/**
 * A node made of two of this host's real CPUs, a generated sysfs and a stand-in npu-smi that prints saved text. Card 0
 * is near the second CPU and card 1 near the first. It only ever lists processes that it started.
 */
final class StandInNode implements AutoCloseable {
    /** Three threads more, and two generations of children like it. */
    private static final String WORKER = """
            import subprocess, sys, threading, time
            for _ in range(3):
                threading.Thread(target=time.sleep, args=(300,), daemon=True).start()
            if len(sys.argv) < 3:
                subprocess.Popen([sys.executable, *sys.argv, "child"])
            else:
                print("ready", flush=True)
            time.sleep(300)
            """;

    final String unbound = masks(ProcessHandle.current()).get(0);
    final Path sysfs;
    private final Path folder;
    private final int[] cpus = CpuSet.parse(unbound).stream().toArray();
    private final List<Process> started = new ArrayList<>();

    record Run(Process process, Path outFile, Path errFile) {
        int status() throws InterruptedException {
            assertThat(process.waitFor(2, TimeUnit.MINUTES))
                    .as("ballast has ended")
                    .isTrue();
            return process.exitValue();
        }

        String out() throws IOException {
            return Files.readString(outFile);
        }

        String err() throws IOException {
            return Files.readString(errFile);
        }
    }

    StandInNode(Path folder) {
        assumeTrue(cpus.length > 1, "binding shows only with two CPUs");
        this.folder = folder;
        List<NumaNode> nodes = List.of(new NumaNode(0, CpuSet.of(cpus[0])), new NumaNode(1, CpuSet.of(cpus[1])));
        List<PciFunction> cards = List.of(
                new PciFunction(Machines.KUNPENG_BUSES.get(0), Machines.NPU, 1),
                new PciFunction(Machines.KUNPENG_BUSES.get(1), Machines.NPU, 0));
        sysfs = Machines.writeSysfs(
                folder.resolve("sys"), new HostLayout(CpuSet.of(cpus[0], cpus[1]), nodes, null, null, cards));
        program(
                "npu-smi",
                "cat \"" + folder + "/answers/$*\" 2>/dev/null || echo 'This chip does not support that query.'");
        list();
    }

    String cpuOfCard(int card) {
        return String.valueOf(cpus[1 - card]);
    }

    /** Puts a script on ballast's PATH. */
    Path program(String name, String script) {
        Path file = Machines.write(folder.resolve("bin/" + name), "#!/bin/sh\n" + script);
        assertThat(file.toFile().setExecutable(true)).isTrue();
        return file;
    }

    /** What npu-smi prints for these arguments from now on. */
    Path answer(String arguments, String text) {
        Path file = folder.resolve("answers/" + arguments);
        assertThat(Machines.write(folder.resolve("answers/next"), text).toFile().renameTo(file.toFile()))
                .isTrue();
        return file;
    }

    Path list(String... processRows) {
        return answer("info", Machines.npuInfo(0, 1) + Machines.npuProcesses(processRows));
    }

    /** Returns once all three processes have all their threads. */
    ProcessHandle worker() throws IOException {
        Process worker = start(
                "python3", Machines.write(folder.resolve("worker.py"), WORKER).toString());
        assertThat(worker.inputReader(UTF_8).readLine()).isEqualTo("ready");
        return worker.toHandle();
    }

    Process start(String... command) throws IOException {
        Process process = new ProcessBuilder(command).start();
        started.add(process);
        return process;
    }

    Run bind(String... arguments) throws IOException {
        return bind(Map.of(), arguments);
    }

    Run bind(Map<String, String> env, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                System.getProperty("java.home") + "/bin/java",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName(),
                "bind",
                "--sysfs",
                sysfs.toString(),
                "--interval",
                "100ms"));
        command.addAll(List.of(arguments));
        Path out = Files.createTempFile(folder, "out", "");
        Path err = Files.createTempFile(folder, "err", "");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectOutput(out.toFile()).redirectError(err.toFile());
        // Keeps a real host's tools and ranks out of the test.
        builder.command()
                .addAll(
                        builder.command().indexOf("bind") + 1,
                        List.of("--vendor", env.getOrDefault("VENDOR", "ascend")));
        builder.environment().keySet().removeIf(name -> name.equals("LOCAL_RANK") || name.endsWith("_VISIBLE_DEVICES"));
        builder.environment().put("PATH", folder.resolve("bin") + ":" + System.getenv("PATH"));
        builder.environment().putAll(env);
        Process process = builder.start();
        started.add(process);
        return new Run(process, out, err);
    }

    /** The mask of each thread of a process, from /proc. */
    static List<String> masks(ProcessHandle process) {
        List<String> masks = new ArrayList<>();
        for (File task : new File("/proc/" + process.pid() + "/task").listFiles()) {
            try {
                masks.add(Files.readString(task.toPath().resolve("status"))
                        .replaceAll("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1"));
            } catch (IOException threadEnded) {
                continue;
            }
        }
        return masks;
    }

    static List<String> masksOfTree(ProcessHandle root) {
        return Stream.concat(Stream.of(root), root.descendants())
                .flatMap(process -> masks(process).stream())
                .toList();
    }

    static void eventually(org.awaitility.core.ThrowingRunnable assertion) {
        Awaitility.await().atMost(Duration.ofMinutes(1)).untilAsserted(assertion);
    }

    @Override
    public void close() {
        for (Process process : started) {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
    }
}
