package dev.ballast.binding.tools;

import dev.ballast.binding.topology.CpuSet;
import dev.ballast.binding.topology.Device;
import dev.ballast.binding.topology.Vendor;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one row says about a device. Each command states other fields, and names the device by other ids. */
final class DeviceRow {
    final Vendor vendor;

    @Nullable
    String name;

    @Nullable
    Integer card;

    @Nullable
    Integer chip;

    @Nullable
    Integer logical;

    @Nullable
    Integer physical;

    /** AMD: the GPU's number in the kernel driver, which gives the runtime its order. */
    @Nullable
    Integer driverNode;

    @Nullable
    String uuid;

    @Nullable
    String bus;

    @Nullable
    CpuSet cpus;

    @Nullable
    CpuSet nodes;

    DeviceRow(Vendor vendor) {
        this.vendor = vendor;
    }

    static DeviceRow of(Device device) {
        DeviceRow deviceRow = new DeviceRow(device.vendor());
        deviceRow.name = device.name();
        deviceRow.card = device.card();
        deviceRow.chip = device.chip();
        // AMD's tools name a GPU by its id, whatever number the runtime gives it.
        deviceRow.logical = device.vendor() == Vendor.AMD ? Integer.valueOf(device.id()) : device.logical();
        deviceRow.driverNode = device.vendor() == Vendor.AMD ? device.logical() : null;
        deviceRow.physical = device.physical();
        deviceRow.uuid = device.uuid();
        deviceRow.bus = device.bus();
        deviceRow.cpus = device.cpus();
        List<Integer> nodes = device.numaNodes();
        deviceRow.nodes = nodes == null ? null : CpuSet.union(nodes.stream().map(CpuSet::of));
        return deviceRow;
    }

    static DeviceRow ofChip(@Nullable Integer card, @Nullable Integer chip) {
        DeviceRow deviceRow = new DeviceRow(Vendor.ASCEND);
        deviceRow.card = card;
        deviceRow.chip = chip;
        return deviceRow;
    }

    static DeviceRow ofGpu(Vendor vendor, @Nullable Integer index) {
        DeviceRow deviceRow = new DeviceRow(vendor);
        deviceRow.logical = index;
        return deviceRow;
    }

    /** By the surest id that both state. A deviceRow of a card covers all of its chips. */
    boolean covers(DeviceRow other) {
        if (card != null && other.card != null) {
            return card.equals(other.card) && (chip == null || other.chip == null || chip.equals(other.chip));
        }
        return Stream.<Function<DeviceRow, @Nullable Object>>of(
                        each -> each.physical, each -> each.logical, each -> each.uuid, each -> each.bus)
                .filter(id -> id.apply(this) != null && id.apply(other) != null)
                .findFirst()
                .map(id -> Objects.equals(id.apply(this), id.apply(other)))
                .orElse(false);
    }

    /** Takes what this one does not state yet. */
    void learnFrom(DeviceRow other) {
        name = either(name, other.name);
        card = either(card, other.card);
        chip = either(chip, other.chip);
        logical = either(logical, other.logical);
        physical = either(physical, other.physical);
        driverNode = either(driverNode, other.driverNode);
        uuid = either(uuid, other.uuid);
        bus = either(bus, other.bus);
        cpus = either(cpus, other.cpus);
        nodes = either(nodes, other.nodes);
    }

    Device toDevice(int id, @Nullable Integer runtimeNumber) {
        List<Integer> numaNodes = nodes == null ? null : nodes.stream().boxed().toList();
        return new Device(id, vendor, name, card, chip, runtimeNumber, physical, uuid, bus, cpus, numaNodes);
    }

    private static <T> @Nullable T either(@Nullable T known, @Nullable T offered) {
        return known == null ? offered : known;
    }
}
