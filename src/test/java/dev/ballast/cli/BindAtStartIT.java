package dev.ballast.cli;

import static dev.ballast.cli.StandInNode.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ballast.binding.Machines;
import dev.ballast.cli.StandInNode.Run;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code ballast bind} with a command to start. */
class BindAtStartIT {
    private static final String SHOW_MASK = "grep Cpus_allowed_list /proc/self/status";

    @TempDir
    private Path folder;

    private StandInNode node;

    @BeforeEach
    void buildNode() {
        node = new StandInNode(folder);
    }

    @AfterEach
    void endProcesses() {
        if (node != null) {
            node.close();
        }
    }

    @Test
    void theCommandStartsBoundAndKeepsItsArgumentsOutputAndStatus() throws Exception {
        Run run = node.bind(
                "--device", "0", "--", "sh", "-c", SHOW_MASK + "; echo \"$0|$1\"; exit 7", "two  words", "--json");

        assertThat(run.status()).as(run.err()).isEqualTo(7);
        assertThat(run.out()).isEqualTo("Cpus_allowed_list:\t" + node.cpuOfCard(0) + "\ntwo  words|--json\n");
        assertThat(run.err()).contains("bound");
    }

    @Test
    void localRankPicksTheDevice() throws Exception {
        Run run = node.bind(Map.of("LOCAL_RANK", "1"), "--", "sh", "-c", SHOW_MASK);

        assertThat(run.status()).isZero();
        assertThat(run.out()).endsWith("\t" + node.cpuOfCard(1) + "\n");
    }

    @Test
    void bestEffortRunsTheCommandOnAHostWithoutDevices() throws Exception {
        node.program("npu-smi", "echo 'no devices found'");

        Run run = node.bind(Map.of("LOCAL_RANK", "0"), "--best-effort", "--", "sh", "-c", SHOW_MASK + "; exit 7");

        assertThat(run.status()).isEqualTo(7);
        assertThat(run.out()).endsWith("\t" + node.unbound + "\n");
        assertThat(run.err()).contains("going on without binding: no devices were found");
    }

    @Test
    void signalsReachTheCommand() throws Exception {
        Run run = node.bind(
                "--device",
                "1",
                "--",
                "sh",
                "-c",
                "trap 'echo one' USR1; trap 'echo two' USR2; echo ready; while :; do sleep 0.1; done");
        eventually(() -> assertThat(run.out()).contains("ready"));

        node.start(
                "sh",
                "-c",
                "kill -USR1 $0; kill -USR2 $0",
                String.valueOf(run.process().pid()));
        eventually(() -> assertThat(run.out()).contains("one", "two"));
        ProcessHandle command = run.process()
                .children()
                .filter(child -> child.info().commandLine().orElse("").contains("trap"))
                .findAny()
                .orElseThrow();
        run.process().destroy();

        assertThat(run.status()).isEqualTo(128 + 15);
        assertThat(command.isAlive()).isFalse();
    }

    @Test
    void memoryFollowsOnRequest() throws Exception {
        assumeTrue(node.start("numactl", "--membind=0", "true").waitFor() == 0, "this host forbids memory policies");

        Run run = node.bind("--device", "1", "--memory", "strict", "--", "numactl", "--show");

        assertThat(run.status()).isZero();
        assertThat(run.out()).contains("policy: bind");
        assertThat(run.err()).contains("strict on node 0");
    }

    @Test
    void aForbiddenMemoryPolicyCostsNeitherTheCommandNorItsCpus() throws Exception {
        node.program("numactl", "echo 'set_mempolicy: Operation not permitted' >&2; exit 1");

        Run run = node.bind("--device", "1", "--memory", "strict", "--", "sh", "-c", SHOW_MASK);

        assertThat(run.status()).isZero();
        assertThat(run.out()).endsWith("\t" + node.cpuOfCard(1) + "\n");
        assertThat(run.err()).contains("not bound: set_mempolicy: Operation not permitted");
    }

    @Test
    void anApplicationsRanksAreBoundEvenInTheBackgroundAndNoOthers() throws Exception {
        ProcessHandle stranger = node.start("sleep", "300").toHandle();
        Path table = node.list(Machines.npuProcess(1, stranger.pid(), "sleep", 1));
        Path seen = folder.resolve("seen");
        // The rank lists itself without a name, outlives its script, and waits for its mask to change.
        node.program("rank", """
                echo "| 0   0 | $$ | | 1 |" >> TABLE
                for _ in $(seq 600); do grep -qx 'Cpus_allowed_list:.CPU' /proc/$$/status && { touch "$1"; sleep 1; break; }; sleep 0.1; done""".replace("TABLE", table.toString()).replace("CPU'", node.cpuOfCard(0) + "'"));
        node.program("train", "rank \"$2\" &");

        Run run = node.bind("-app", "sh " + folder.resolve("bin/train") + " --seen", seen.toString(), "-t", "1");

        assertThat(run.status()).as(run.err()).isZero();
        assertThat(seen).exists();
        assertThat(run.err()).contains("bound", "not started by the command");
        assertThat(StandInNode.masks(stranger)).containsOnly(node.unbound);
    }

    @Test
    void anApplicationKeepsItsExitStatus() throws Exception {
        Run run = node.bind("--application=" + node.program("train", "exit 9"));

        assertThat(run.status()).isEqualTo(9);
        assertThat(run.err()).contains("nothing was bound");
    }

    @Test
    void badInputAndDryRunsStartNothing() throws Exception {
        String marker = folder.resolve("started").toString();
        Path link = Files.createSymbolicLink(folder.resolve("log"), Path.of(marker));

        assertThat(node.bind("-app", "touch", marker, "-t", "10001").status()).isEqualTo(2);
        assertThat(node.bind("--device", "5", "--", "touch", marker).status()).isEqualTo(2);
        assertThat(node.bind("--device", "0", "--log-file", link.toString(), "--", "touch", marker)
                        .status())
                .isEqualTo(2);
        assertThat(node.bind("--device", "0", "--dry-run", "--", "touch", marker)
                        .status())
                .isZero();

        assertThat(Path.of(marker)).doesNotExist();
    }
}
