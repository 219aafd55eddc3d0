package dev.ballast.binding.topology;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.binding.Machines;
import dev.ballast.binding.topology.Allotment.Slice;
import dev.ballast.binding.topology.HostLayout.PciFunction;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class AllotterPropertiesTest {
    /** Up to 4 sockets of 3 nodes of 8 cores of 2 threads, in either numbering, with up to 12 devices. */
    private record Machine(HostLayout layout, List<Device> devices, CpuSet allowed) {
        static Machine generate(long seed, boolean allLocated) {
            Random random = new Random(seed);
            int nodesPerSocket = 1 + random.nextInt(3);
            int nodes = nodesPerSocket * (1 + random.nextInt(4));
            int coresPerNode = 1 + random.nextInt(8);
            int cores = nodes * coresPerNode;
            IntUnaryOperator node =
                    random.nextBoolean() ? cpu -> cpu % cores % nodes : cpu -> cpu % cores / coresPerNode;
            List<PciFunction> pci = new ArrayList<>();
            List<Device> devices = new ArrayList<>();
            for (int id = random.nextInt(12); id >= 0; id--) {
                String bus = Machines.bus("%02x".formatted(id));
                pci.add(new PciFunction(
                        bus, Machines.GPU, allLocated || random.nextInt(5) > 0 ? random.nextInt(nodes) : -1));
                devices.add(new Device(id, Vendor.NVIDIA, null, null, null, id, null, null, bus, null, null));
            }
            int cpus = cores * (1 + random.nextInt(2));
            HostLayout layout =
                    Machines.layout(cpus, node, cpu -> node.applyAsInt(cpu) / nodesPerSocket, cpu -> cpu % cores, pci);
            double kept = random.nextBoolean() ? 1 : random.nextDouble();
            int[] allowed = IntStream.range(0, cpus)
                    .filter(cpu -> random.nextDouble() < kept)
                    .toArray();
            return new Machine(layout, devices, CpuSet.of(allowed).or(CpuSet.of(random.nextInt(cpus))));
        }

        List<Slice> slices(Sharing sharing) {
            return new Allotter(devices, layout, sharing).allot(allowed).slices();
        }

        long allowedCoresIn(CpuSet cpus) {
            return layout.cores().stream().filter(cpus.and(allowed)::intersects).count();
        }

        CpuSet socketOf(int device) {
            String bus = Machines.bus("%02x".formatted(device));
            int node = layout.pci().stream()
                    .filter(each -> each.address().equals(bus))
                    .findAny()
                    .orElseThrow()
                    .node();
            return CpuSet.union(
                    layout.sockets().stream().filter(layout.nodes().get(node).cpus()::intersects));
        }
    }

    @Property(seed = "1", tries = 500)
    void slicesAreAllowedAndNeverEmpty(@ForAll long seed, @ForAll Sharing sharing) {
        Machine host = Machine.generate(seed, false);

        assertThat(host.slices(sharing))
                .hasSameSizeAs(host.devices())
                .allMatch(slice -> !slice.cpus().isEmpty() && slice.cpus().isWithin(host.allowed()));
    }

    @Property(seed = "2", tries = 500)
    void slicesAreDisjointWholeCoresWhileThereAreEnough(@ForAll long seed) {
        Machine host = Machine.generate(seed, false);
        List<Slice> slices = host.slices(Sharing.EXCLUSIVE);

        if (host.allowed().size() >= slices.size()) {
            assertThat(slices.stream().flatMap(slice -> slice.cpus().stream().boxed()))
                    .doesNotHaveDuplicates();
        }
        if (host.allowedCoresIn(host.allowed()) >= slices.size()) {
            assertThat(host.layout().cores())
                    .allMatch(core -> slices.stream()
                                    .filter(slice -> slice.cpus().intersects(core))
                                    .count()
                            <= 1);
        }
    }

    /** Locality is possible when each device's local cores are enough for all the devices that are near any of them. */
    @Property(seed = "3", tries = 500)
    void slicesAreLocalWherePossible(@ForAll long seed) {
        Machine host = Machine.generate(seed, true);
        List<Slice> slices = host.slices(Sharing.EXCLUSIVE);
        Predicate<Slice> roomy = slice -> host.allowedCoresIn(slice.localCpus())
                >= slices.stream()
                        .filter(other -> other.localCpus().intersects(slice.localCpus()))
                        .count();

        assertThat(slices).allMatch(slice -> slice.localCpus().isWithin(host.socketOf(slice.device())));
        if (slices.stream().allMatch(roomy)) {
            assertThat(slices).allMatch(slice -> slice.cpus().isWithin(slice.localCpus()));
        }
    }

    @Property(seed = "4", tries = 200)
    void aContainerWithOneDeviceAgreesWithItsHost(@ForAll long seed) {
        Machine host = Machine.generate(seed, true);

        assertThat(host.devices().stream()
                        .map(device -> new Allotter(List.of(device), host.layout(), Sharing.EXCLUSIVE)
                                .allot()
                                .slices()
                                .get(0)))
                .containsExactlyInAnyOrderElementsOf(new Allotter(host.devices(), host.layout(), Sharing.EXCLUSIVE)
                        .allot()
                        .slices());
    }
}
