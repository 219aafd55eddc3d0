package dev.ballast.cli;

import static dev.ballast.binding.Machines.npuProcess;
import static dev.ballast.cli.StandInNode.eventually;
import static dev.ballast.cli.StandInNode.masks;
import static dev.ballast.cli.StandInNode.masksOfTree;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ballast.binding.Machines;
import dev.ballast.cli.StandInNode.Run;
import dev.ballast.testing.Api;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code ballast bind} on real processes that run already. The proof is read from /proc. */
class BindRunningIT {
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
    void bindsEveryThreadAndDescendantWhileAnotherCardIdles() throws Exception {
        ProcessHandle worker = node.worker();
        node.list(npuProcess(0, worker.pid(), "python3", 100));
        Path log = folder.resolve("bind.log");

        Run dry = node.bind("--dry-run");
        assertThat(dry.status()).isZero();
        assertThat(dry.out()).containsPattern(worker.pid() + " +python3 +0 +planned +" + node.cpuOfCard(0));
        assertThat(masksOfTree(worker)).containsOnly(node.unbound);

        Run run = node.bind("--json", "--log-file", log.toString());
        assertThat(run.status()).as(run.err()).isZero();
        assertThat(masksOfTree(worker)).hasSize(12).containsOnly(node.cpuOfCard(0));
        assertThat(Api.JSON.readTree(run.out()).get("bindings")).hasSize(3).allSatisfy(binding -> {
            assertThat(binding.get("outcome").asString()).isEqualTo("BOUND");
            assertThat(binding.get("threads").asInt()).isEqualTo(4);
        });
        assertThat(log).content().contains("\"pid\":" + worker.pid(), "'npu-smi info -t topo' was not used");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(log)))
                .endsWith("-----");
    }

    @Test
    void aChildOnAnotherCardGoesToThatCard() throws Exception {
        ProcessHandle parent = node.worker();
        ProcessHandle child = parent.children().findAny().orElseThrow();
        node.list(
                npuProcess(0, parent.pid(), "python3", 900),
                npuProcess(0, child.pid(), "python3", 9),
                npuProcess(1, child.pid(), "python3", 900));

        Run run = node.bind();

        assertThat(run.status()).isZero();
        assertThat(masks(parent)).containsOnly(node.cpuOfCard(0));
        assertThat(masksOfTree(child)).hasSize(8).containsOnly(node.cpuOfCard(1));
        assertThat(run.out()).contains("most of its memory is on 1");
    }

    @Test
    void asksChipByChipWhenTheDriverHasNoProcessTable() throws Exception {
        ProcessHandle worker = node.worker();
        node.answer("info", Machines.npuInfo(0, 1));
        node.answer(
                "info -t proc-mem -i 1 -c 0",
                "Process id:" + worker.pid() + "  Process name:python3  Process memory(MB):5");

        Run run = node.bind("--memory", "preferred");

        assertThat(run.status()).isZero();
        assertThat(masksOfTree(worker)).containsOnly(node.cpuOfCard(1));
        assertThat(run.out()).containsAnyOf("moved to node 0", "not moved: ");
    }

    @Test
    void bindsThroughNvidiaSmi() throws Exception {
        ProcessHandle worker = node.worker();
        node.program("nvidia-smi", """
                case "$1" in
                  --query-gpu=*) printf 'index, pci.bus_id\\n0, 00000000:C1:00.0\\n1, 00000000:C2:00.0\\n' ;;
                  --query-compute-apps=*) printf 'gpu_bus_id, pid, process_name\\n00000000:C2:00.0, PID, /usr/bin/python3\\n' ;;
                esac""".replace("PID", String.valueOf(worker.pid())));

        assertThat(node.bind(Map.of("VENDOR", "nvidia")).status()).isZero();

        assertThat(masksOfTree(worker)).containsOnly(node.cpuOfCard(1));
    }

    @Test
    void cutsToTheTargetsCpuset() throws Exception {
        ProcessHandle worker = node.worker();
        node.list(npuProcess(0, worker.pid(), "python3", 1));
        Machines.write(node.sysfs.resolve("fs/cgroup/cpuset.cpus.effective"), node.cpuOfCard(1));
        Machines.write(node.sysfs.resolve("fs/cgroup/cpuset/cpuset.effective_cpus"), node.cpuOfCard(1));

        Run run = node.bind();

        assertThat(run.status()).isZero();
        assertThat(masksOfTree(worker)).containsOnly(node.cpuOfCard(1));
        assertThat(run.err()).contains("no local core is free and allowed for device 0");
    }

    @Test
    void leavesAPidThatItCannotVerifyUnlessTold() throws Exception {
        ProcessHandle stranger = node.start("sleep", "300").toHandle();
        node.list(npuProcess(0, stranger.pid(), "python3", 1), npuProcess(1, 999_999_999, "python3", 1));

        Run run = node.bind();
        assertThat(run.status()).isOne();
        assertThat(run.out()).contains("cannot be verified", "no such process here");
        assertThat(masks(stranger)).containsOnly(node.unbound);

        assertThat(node.bind("--trust-pids").status()).isZero();
        assertThat(masks(stranger)).containsOnly(node.cpuOfCard(0));
    }

    @Test
    void leavesAnotherUsersProcessUnlessTold() throws Exception {
        assumeTrue(System.getProperty("user.name").equals("root"), "only root can start a process as another user");
        Process other = node.start("setpriv", "--reuid=65534", "sh", "-c", "echo ready; read line");
        assertThat(other.inputReader(UTF_8).readLine()).isEqualTo("ready");
        node.list(npuProcess(0, other.pid(), "sh", 1));

        Run run = node.bind();
        assertThat(run.status()).isOne();
        assertThat(run.out()).contains("belongs to user 65534");
        assertThat(masks(other.toHandle())).containsOnly(node.unbound);

        assertThat(node.bind("--any-user").status()).isZero();
        assertThat(masks(other.toHandle())).containsOnly(node.cpuOfCard(0));
    }

    @Test
    void believesTheMaskAndNotTaskset() throws Exception {
        node.list(npuProcess(0, node.start("sleep", "300").pid(), "sleep", 1));
        node.program("taskset", "exit 0");

        Run run = node.bind();

        assertThat(run.status()).isOne();
        assertThat(run.out()).contains("failed", "reads back as " + node.unbound);
    }

    @Test
    void watchBindsLateAndRestartedRanks() throws Exception {
        Run run = node.bind("--watch", "--json");
        for (int card = 0; card < 2; card++) {
            ProcessHandle rank = node.start("sleep", "300").toHandle();
            String expected = node.cpuOfCard(card);
            node.list(npuProcess(card, rank.pid(), "sleep", 1));
            eventually(() -> assertThat(run.out()).contains("\"pid\":" + rank.pid()));
            assertThat(masks(rank)).containsOnly(expected);
        }

        assertThat(run.out().lines()).hasSize(2);
        assertThat(run.process().isAlive()).isTrue();
    }

    @Test
    void aHungToolOrNoDevicesOrNoProcessesIsAFailure() throws Exception {
        Run idle = node.bind("--wait", "0");
        assertThat(idle.status()).isOne();
        assertThat(idle.err()).contains("nothing was bound");

        node.program("npu-smi", "echo 'driver init failed' >&2; exit 3");
        Run none = node.bind();
        assertThat(none.status()).isOne();
        assertThat(none.err()).contains("no devices were found", "driver init failed");

        node.program("npu-smi", "sleep 300");
        Run hung = node.bind("--timeout", "500ms");
        assertThat(hung.status()).isOne();
        assertThat(hung.err()).contains("'npu-smi info -m' did not answer within 500ms");
    }
}
