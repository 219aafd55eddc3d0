package dev.ballast.binding.topology;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One accelerator chip, as its vendor's tool describes it. What the tool does not state is null. */
@Schema(name = "HostDevice")
public record Device(
        @Schema(description = "The number in the tool's topology table: 3 for NPU3, GPU3 or Phy-ID3")
        int id,

        Vendor vendor,
        @Nullable String name,

        @Schema(description = "Ascend: the NPU ID of npu-smi") @Nullable
        Integer card,

        @Schema(description = "Ascend: the chip's number on its card") @Nullable
        Integer chip,

        @Schema(
                description =
                        "The number that programs use, which restarts at 0 in a container, and on AMD follows the driver's nodes")
        @Nullable
        Integer logical,

        @Schema(description = "Ascend: the Phy-ID of npu-smi") @Nullable
        Integer physical,

        @Nullable String uuid,

        @Schema(description = "The PCI address, as sysfs spells it") @Nullable
        String bus,

        @Schema(description = "The tool's CPU affinity, which nvidia-smi may have cut short") @Nullable
        CpuSet cpus,

        @Schema(description = "The tool's NUMA affinity") @Nullable
        List<Integer> numaNodes) {

    /** Ids come last, as each of a host's containers may count its devices from 0. */
    public boolean isSameChipAs(Device other) {
        if (bus != null && other.bus != null) {
            return bus.equals(other.bus) && Objects.equals(chip, other.chip);
        }
        if (uuid != null && other.uuid != null) {
            return uuid.equals(other.uuid);
        }
        return vendor == other.vendor && id == other.id;
    }
}
