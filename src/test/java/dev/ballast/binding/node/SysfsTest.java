package dev.ballast.binding.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.binding.Machines;
import dev.ballast.binding.topology.CpuSet;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SysfsTest {
    @TempDir
    private Path root;

    @Test
    void aGroupWithoutACpusetHasItsParents() {
        Machines.write(root.resolve("fs/cgroup/cpuset.cpus.effective"), "0-63");
        Machines.write(root.resolve("fs/cgroup/job/cpuset.cpus.effective"), "8-15");

        assertThat(new Sysfs(root).cpuset("0::/job/step")).contains(CpuSet.parse("8-15"));
        assertThat(new Sysfs(root).cpuset("0::/../elsewhere")).isEmpty();
    }

    @Test
    void aContainerUnderVersionOneSeesItsGroupAsTheRoot() {
        Machines.write(root.resolve("fs/cgroup/cpuset/cpuset.effective_cpus"), "2-3");

        assertThat(new Sysfs(root).cpuset("5:cpu,cpuacct:/docker/1\n4:cpuset:/docker/1\n0::/"))
                .contains(CpuSet.parse("2-3"));
    }

    @Test
    void aFolderThatIsNoSysfsIsRefused() {
        assertThatThrownBy(() -> new Sysfs(root).layout()).hasMessageContaining("cpu/online is missing");
    }
}
