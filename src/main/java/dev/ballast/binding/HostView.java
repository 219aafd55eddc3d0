package dev.ballast.binding;

import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.HostLayout.NumaNode;
import dev.ballast.binding.topology.Sharing;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A host as it last described itself. {@code allotment} has one slice for each of {@code devices}, in their order. */
@Schema(name = "Host")
public record HostView(
        String name,
        Instant reportedAt,
        CpuSet online,
        List<NumaNode> nodes,
        List<Device> devices,
        Sharing mode,

        @Schema(description = "For a process that may use every CPU")
        List<Slice> allotment,

        List<String> notes,
        @Schema(description = "Newest first") List<BindingView> bindings,

        @Schema(description = "The devices that only earlier reports listed, such as those of another container")
        List<AllottedDevice> otherDevices) {

    /** Those of the last report first. */
    public List<AllottedDevice> allDevices() {
        return Stream.concat(
                        IntStream.range(0, devices.size())
                                .mapToObj(at -> new AllottedDevice(devices.get(at), allotment.get(at), reportedAt)),
                        otherDevices.stream())
                .toList();
    }
}
