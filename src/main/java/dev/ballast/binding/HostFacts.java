package dev.ballast.binding;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.HostLayout;
import dev.ballast.binding.topology.Sharing;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotNull;
import jakarta.validation.constraints.Size;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a node knows about itself, unread. */
record HostFacts(
        @Schema(description = "What npu-smi, nvidia-smi, rocm-smi or amd-smi printed, one command each, in any order")
        @NotNull
        @Size(min = 1, max = 16)
        List<@Size(max = 262_144) String> outputs,

        @NotNull @Valid HostLayout layout,

        @Schema(description = "EXCLUSIVE by default") @Nullable
        Sharing mode,

        @Schema(description = "The cpuset of the process that asks; all CPUs by default") @Nullable
        CpuSet allowed,

        @Schema(description = "The process to grant cores to, if any") @Valid @Nullable
        HostProcess process) {

    record HostProcess(
            @Schema(description = "The ids of its devices") @Size(max = 1024) @Nullable
            List<Integer> devices,

            @Schema(description = "Without ids: its LOCAL_RANK and its vendor's variable, such as CUDA_VISIBLE_DEVICES")
            @Size(max = 32)
            @Nullable
            Map<String, @NotNull @Size(max = 4096) String> env) {}
}
