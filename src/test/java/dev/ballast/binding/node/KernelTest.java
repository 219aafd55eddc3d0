package dev.ballast.binding.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class KernelTest {
    private static final String NUMA_MAPS = """
            7f00 default file=/usr/lib/libc.so.6 mapped=300 mapmax=40 N2=300 kernelpagesize_kB=4
            7f10 default anon=2560 dirty=2560 N0=512 N1=2048 kernelpagesize_kB=4
            7f20 default file=/anon_hugepage huge anon=3 N0=3 kernelpagesize_kB=2048
            7f30 default""";

    @Test
    void aMoveIsJudgedByWhereThePagesAre() {
        assertThat(Kernel.outcomeOfMove(NUMA_MAPS, List.of(1)))
                .isEqualTo("partly moved to node 1: 8 of 16 MiB stayed behind");
        assertThat(Kernel.outcomeOfMove(NUMA_MAPS, List.of(0, 1))).isEqualTo("moved to node 0,1");
        assertThat(Kernel.outcomeOfMove("", List.of(1))).contains("cannot be read back");
    }
}
