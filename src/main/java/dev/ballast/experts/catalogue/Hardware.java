package dev.ballast.experts.catalogue;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An accelerator, as one rank sees it, in the server that it usually comes in. The figures are nominal ones. Those of a
 * {@link Kernels} were fitted to NVIDIA's measurements of DeepSeek-V3 in FP8 under SGLang, from aiconfigurator 0.12.0
 * (Apache-2.0). A name takes the first entry that fits, so a variant stands ahead of its family.
 */
public enum Hardware {
    // The pattern of its names; memory in GB and TB/s; dense 16-bit TFLOP/s; its narrowest floats' bits;
    // and one direction of its fast links and of its network card in GB/s.
    A100_PCIE("a[18]00 .*pcie", 80, 1.94, 312, 16, 32, 25, null),
    A100_40GB("a100 .*40gb", 40, 1.56, 312, 16, 300, 25, null),
    A100("a100", 80, 2.04, 312, 16, 300, 25, null),
    A800("a800", 80, 2.04, 312, 16, 200, 25, null),
    H100_PCIE("h[18]00 .*pcie", 80, 2.0, 756, 8, 64, 50, null),
    H100_NVL("h100 nvl", 94, 3.9, 835, 8, 64, 50, null),
    H100("h100", 80, 3.35, 989, 8, 450, 50, new Kernels(2.72, 620, 21, 150, 0.0081)),
    H800("h800", 80, 3.35, 989, 8, 200, 50, null),
    H200_NVL("h200 nvl", 141, 4.8, 835, 8, 64, 50, null),
    H200("h200", 141, 4.8, 989, 8, 450, 50, new Kernels(3.82, 660, 20, 130, 0.0071)),
    H20_3E("h20 3e", 141, 4.8, 148, 8, 450, 25, null),
    H20("h20", 96, 4.0, 148, 8, 450, 25, null),
    L20("l20", 48, 0.864, 119, 8, 32, 25, null),
    L40S("l40s", 48, 0.864, 362, 8, 32, 25, null),
    RTX_PRO_6000("rtx pro 6000", 96, 1.6, 500, 4, 64, 25, null),
    B200("b200", 180, 7.7, 2250, 4, 900, 50, new Kernels(5.55, 1050, 19, 130, 0.0055)),
    B300("b300", 270, 7.7, 2250, 4, 900, 100, null),
    GB200("gb200", 186, 8.0, 2500, 4, 900, 50, new Kernels(5.85, 1140, 21, 240, 0.0053)),
    GB300("gb300", 279, 8.0, 2500, 4, 900, 100, null),
    MI300X("mi300x", 192, 5.3, 1307, 8, 448, 50, null),
    MI325X("mi325x?", 256, 6.0, 1307, 8, 448, 50, null),
    MI350X("mi350x?", 288, 8.0, 2300, 4, 537, 50, null),
    MI355X("mi355x?", 288, 8.0, 2500, 4, 537, 50, null),
    ASCEND_910B4("(ascend)?910b4", 32, 0.8, 280, 8, 196, 25, null),
    ASCEND_910B("(ascend)?910b[1-3]?c?|a2$", 64, 1.6, 313, 8, 196, 25, null),
    /** One of a card's two dies. */
    ASCEND_910C("(ascend)?910(c| 93\\d*)|a3$", 64, 1.6, 376, 8, 196, 25, null);

    private static final int RANKS_OF_HOST = 8;

    /** The parts of a data sheet's rates that the measured GPUs reach, on the whole. */
    private static final double MEMORY_REACHED = 0.75;

    private static final double ARITHMETIC_REACHED = 0.55;

    /**
     * What the expert kernels achieve.
     *
     * @param terabytes weights read in a second
     * @param teraflops arithmetic in a second, as if on 16-bit numbers
     * @param fixed the microseconds of a step beside the experts' own
     * @param prefillFixed what DeepEP's prefill adds to those
     * @param prefillToken what it also adds for each of a whole batch's tokens
     */
    record Kernels(double terabytes, double teraflops, double fixed, double prefillFixed, double prefillToken) {}

    private final Pattern names;
    private final int gigabytes;
    private final int narrowestBits;
    private final double linkGigabytes;
    private final double networkGigabytes;
    private final boolean measured;

    @SuppressWarnings("ImmutableEnumChecker") // It is a record of numbers.
    private final Kernels kernels;

    Hardware(
            String names,
            int gigabytes,
            double terabytes,
            double teraflops,
            int narrowestBits,
            double linkGigabytes,
            double networkGigabytes,
            @Nullable Kernels measured) {
        this.names = Pattern.compile("\\b(" + names + ")\\b");
        this.gigabytes = gigabytes;
        this.narrowestBits = narrowestBits;
        this.linkGigabytes = linkGigabytes;
        this.networkGigabytes = networkGigabytes;
        this.measured = measured != null;
        kernels = measured != null
                ? measured
                : new Kernels(MEMORY_REACHED * terabytes, ARITHMETIC_REACHED * teraflops, 20, 130, 0.007);
    }

    /** Takes a label such as h100, or a device's name as torch gives it, such as NVIDIA H100 80GB HBM3. */
    public static Hardware named(String name) {
        String words = Words.excerpt(name)
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]+", " ")
                .strip();
        return Arrays.stream(values())
                .filter(hardware -> hardware.names.matcher(words).find())
                .findFirst()
                .orElseThrow(() -> Refusal.invalid(
                        "the hardware '%.60s' is unknown; give its costs, or one of %s",
                        name, String.join(", ", labels())));
    }

    public static List<String> labels() {
        return Arrays.stream(values()).map(Hardware::label).toList();
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public long memoryBytes() {
        return gigabytes * 1_000_000_000L;
    }

    /**
     * The domains of fast links that so many ranks fill. Where these span hosts, as in a rack of GB200, or where the
     * hosts are unknown, the ranks are taken to fill as few domains as divide them evenly.
     */
    public int nodes(int ranks, @Nullable Integer hosts) {
        if (hosts != null && !linksSpanHosts()) {
            return hosts;
        }
        int nodes = Math.max(1, (ranks + ranksOnFastLinks() - 1) / ranksOnFastLinks());
        while (ranks % nodes != 0) {
            nodes++;
        }
        return nodes;
    }

    boolean linksSpanHosts() {
        return ranksOnFastLinks() > RANKS_OF_HOST;
    }

    private int ranksOnFastLinks() {
        return switch (this) {
            case GB200, GB300 -> 72;
            case ASCEND_910C -> 768;
            default -> RANKS_OF_HOST;
        };
    }

    /** Weights that are narrower than the hardware's floats are widened to 16 bits for the arithmetic. */
    int arithmeticBits(int weightBits) {
        return weightBits >= narrowestBits ? weightBits : 16;
    }

    boolean measured() {
        return measured;
    }

    Kernels kernels() {
        return kernels;
    }

    double linkGigabytes() {
        return linkGigabytes;
    }

    double networkGigabytes() {
        return networkGigabytes;
    }
}
