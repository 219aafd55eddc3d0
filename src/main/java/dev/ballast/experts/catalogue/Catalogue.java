package dev.ballast.experts.catalogue;

import dev.ballast.experts.planner.Costs;
import dev.ballast.experts.planner.Exchange;
import dev.ballast.platform.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * Works out {@link Costs} from an expert's size and the names of the hardware and the backend. The constants of the
 * exchange were fitted to DeepEP on H100 and H200, from the measurements that {@link Hardware} credits.
 */
public final class Catalogue {
    /** The parts of a link's rate that the kernels reach. */
    private static final double NETWORK_REACHED = 0.94;

    private static final double LINK_REACHED = 0.66;
    private static final double LINK_REACHED_BY_PICK = 0.47;
    private static final double LINK_REACHED_PASSING_ON = 0.385;

    /** The hidden size of the model that was measured. */
    private static final double MEASURED_HIDDEN = 7168;

    private final ExpertSize expert;
    private final Hardware hardware;
    private final Backend backend;
    private final int ranks;
    private final int nodes;
    private final int batch;

    private Catalogue(ExpertSize expert, Hardware hardware, Backend named, int ranks, int nodes, int batch) {
        this.expert = expert;
        this.hardware = hardware;
        this.ranks = ranks;
        this.nodes = nodes;
        this.batch = batch;
        backend = named.resolve(hardware, nodes, batch / ranks);
    }

    /**
     * An unknown name is refused with a list of the known ones.
     *
     * @param hosts the machines that the ranks are on, or null if that is unknown
     * @param batch the tokens of a step, over all ranks
     */
    public static CostEstimate estimate(
            ExpertSize expert, String hardware, String backend, int ranks, @Nullable Integer hosts, int batch) {
        if (ranks < 1 || batch < 1 || (hosts != null && hosts < 1)) {
            throw Refusal.invalid("the ranks, the nodes and the batch must each be 1 or more");
        }
        Hardware device = Hardware.named(hardware);
        return new Catalogue(expert, device, Backend.named(backend), ranks, device.nodes(ranks, hosts), batch)
                .estimate();
    }

    private CostEstimate estimate() {
        Hardware.Kernels kernels = hardware.kernels();
        int bits = hardware.arithmeticBits(expert.bits());
        // A token goes out in 8 bits where the arithmetic is that narrow, and comes back in 16.
        double tokenBytes = expert.hidden() * (bits < 16 ? 3.0 : 4.0);
        double prefill = kernels.prefillFixed() + kernels.prefillToken() * batch * expert.hidden() / MEASURED_HIDDEN;
        Costs costs = new Costs(
                backend.exchange(),
                microseconds((double) expert.bytes(), 1000 * kernels.terabytes()),
                microseconds(2.0 * expert.weights(), 1000 * kernels.teraflops() * 16 / bits),
                kernels.fixed() + (backend == Backend.DEEPEP_NORMAL ? prefill : 0),
                overNetwork(tokenBytes),
                overLink(tokenBytes, linkReached()),
                exchangeFixed(),
                nodes > 1 ? overNetwork((double) expert.bytes()) : overLink((double) expert.bytes(), LINK_REACHED),
                null);
        return new CostEstimate(costs, nodes, source());
    }

    private double linkReached() {
        return switch (backend.exchange()) {
            case PICK -> LINK_REACHED_BY_PICK;
            case NODE -> nodes > 1 ? LINK_REACHED_PASSING_ON : LINK_REACHED;
            case NONE, RANK -> LINK_REACHED;
        };
    }

    /** Waiting for the slowest peer grows with each doubling of the nodes. */
    private double exchangeFixed() {
        double doublings = Math.log(nodes) / Math.log(2);
        if (backend == Backend.DEEPEP_NORMAL) {
            return 90 + 67 * doublings;
        }
        double latency = nodes == 1 ? 24 : 35 + 5 * doublings;
        return backend.exchange() == Exchange.NONE ? latency + allGather() : latency;
    }

    /** Every token reaches every rank, wherever the experts are. A node's network cards share what it receives. */
    private double allGather() {
        double bytes = 4.0 * expert.hidden() * batch;
        return Math.max(overLink(bytes * (ranks - 1) / ranks, LINK_REACHED), overNetwork(bytes * (nodes - 1) / ranks));
    }

    private double overNetwork(double bytes) {
        return microseconds(bytes, NETWORK_REACHED * hardware.networkGigabytes());
    }

    private double overLink(double bytes, double reached) {
        return microseconds(bytes, reached * hardware.linkGigabytes());
    }

    private static double microseconds(double amount, double billionsASecond) {
        return amount / billionsASecond / 1000;
    }

    private String source() {
        boolean measuredExchange = (hardware == Hardware.H100 || hardware == Hardware.H200)
                && (backend == Backend.DEEPEP_LOW_LATENCY || backend == Backend.DEEPEP_NORMAL);
        String measured = "is scaled from measurements of DeepSeek-V3";
        String estimated = "is estimated from the data sheet";
        return "Times are predictions for %s with %s and %.0f Gb/s of network a rank. Compute %s, and the exchange %s."
                .formatted(
                        hardware.label(),
                        backend.label(),
                        Byte.SIZE * hardware.networkGigabytes(),
                        hardware.measured() ? measured : estimated,
                        measuredExchange == hardware.measured() ? "is too" : estimated);
    }
}
