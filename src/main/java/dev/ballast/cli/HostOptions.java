package dev.ballast.cli;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.binding.node.Programs;
import dev.ballast.binding.node.Sysfs;
import dev.ballast.binding.topology.Sharing;
import dev.ballast.binding.topology.Vendor;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code bind} and {@code devices} share. */
final class HostOptions {
    private static final Path SYSFS = Path.of("/sys");

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            description =
                    "exclusive (default): each device gets cores of its own. shared: each gets all its local cores.")
    Sharing mode = Sharing.EXCLUSIVE;

    @Option(
            names = "--vendor",
            paramLabel = "VENDOR",
            description = "ascend, nvidia or amd. By default the first of these that has devices.")
    private @Nullable Vendor vendor;

    @Option(names = "--sysfs", paramLabel = "DIR", description = "Where the host's sysfs is. By default /sys.")
    private @Nullable Path sysfs;

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "How long a vendor's tool may take. By default 30s.")
    private Duration timeout = Duration.ofSeconds(30);

    @Option(names = "--json", description = "Print JSON instead of tables.")
    boolean json;

    List<Vendor> vendors() {
        return vendor == null ? List.of(Vendor.values()) : List.of(vendor);
    }

    Sysfs sysfs() {
        return new Sysfs(requireNonNullElse(sysfs, SYSFS));
    }

    boolean hasOwnSysfs() {
        return sysfs != null;
    }

    Programs programs() {
        return new Programs(timeout);
    }
}
