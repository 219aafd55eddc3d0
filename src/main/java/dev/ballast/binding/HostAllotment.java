package dev.ballast.binding;

import dev.ballast.binding.topology.Allotment.Grant;
import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.Device;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All that a node needs to bind a process. */
record HostAllotment(
        List<Device> devices,
        @Schema(description = "Within the allowed CPUs") List<Slice> allotment,

        @Schema(description = "The cores for the process, if the request named one") @Nullable
        Grant grant,

        List<String> notes) {}
