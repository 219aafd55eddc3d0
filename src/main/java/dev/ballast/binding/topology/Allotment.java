package dev.ballast.binding.topology;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Each visible device's cores, with notes on wherever they fall short of local and exclusive. */
public record Allotment(List<Slice> slices, List<String> notes) {

    @Schema(name = "CpuSlice")
    public record Slice(
            int device,
            CpuSet cpus,

            @Schema(description = "The NUMA nodes of those CPUs")
            List<Integer> nodes,

            @Schema(description = "The device's own nodes and the device-less ones of its socket") @Nullable
            CpuSet localCpus,

            Locality locality) {}

    /** The slices of all the devices that one process uses. */
    @Schema(name = "CpuGrant")
    public record Grant(List<Integer> devices, CpuSet cpus, List<Integer> nodes) {}

    public Grant grant(Collection<Integer> devices) {
        List<Slice> chosen = slices.stream()
                .filter(slice -> devices.contains(slice.device()))
                .toList();
        return new Grant(
                chosen.stream().map(Slice::device).toList(),
                CpuSet.union(chosen.stream().map(Slice::cpus)),
                chosen.stream()
                        .flatMap(slice -> slice.nodes().stream())
                        .distinct()
                        .sorted()
                        .toList());
    }
}
