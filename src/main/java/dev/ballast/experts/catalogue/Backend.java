package dev.ballast.experts.catalogue;

import dev.ballast.experts.planner.Exchange;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The kernels that send tokens to their experts, with the other names that vLLM, SGLang and vllm-ascend give them. */
public enum Backend {
    /** Every engine's default on most hardware. vLLM's batched all-to-all has buffers of one size, and so counts too. */
    ALL_GATHER(Exchange.NONE, "none", "allgather_reducescatter", "all-reduce", "naive", "alltoall_batched"),
    DEEPEP_LOW_LATENCY(Exchange.PICK, "deepep_ll"),
    DEEPEP_NORMAL(Exchange.NODE, "deepep_high_throughput", "deepep_ht"),
    DEEPEP_V2(Exchange.NODE, "deepep_v2_hybrid"),
    DEEPEP_V2_DIRECT(Exchange.RANK),
    MORI(Exchange.NODE, "mori_high_throughput", "mori_low_latency", "mori_normal"),
    MORI_ASYNC(Exchange.RANK, "mori_async_ll"),
    FLASHINFER(Exchange.RANK, "flashinfer_nvlink_one_sided", "flashinfer_nvlink_two_sided", "flashinfer_all2allv"),
    NIXL(Exchange.PICK, "nixl_ep"),
    MOONCAKE(Exchange.PICK, "mooncake_ep"),
    PPLX(Exchange.PICK),
    MEGAMOE(Exchange.PICK, "flashinfer_megamoe", "passthrough"),
    MC2(Exchange.PICK, "fused_mc2", "ascend_fuseep", "ascend_ops"),
    MC2_HIERARCHY(Exchange.NODE, "hierarchy"),
    ALL_TO_ALL(Exchange.PICK, "alltoallv"),
    /** SGLang's name for DeepEP's normal kernels in prefill and its low-latency ones in decode. */
    DEEPEP(null, "deepep_auto"),
    /** vLLM's default, which depends on the hardware. */
    AUTO(null, "default");

    /** The low-latency kernels are sized for steps up to about this, and prefill's steps are far larger. */
    private static final int MOST_DECODE_TOKENS = 256;

    private final @Nullable Exchange exchange;

    @SuppressWarnings("ImmutableEnumChecker") // The list cannot be changed.
    private final List<String> names;

    Backend(@Nullable Exchange exchange, String... otherNames) {
        this.exchange = exchange;
        names = Stream.concat(Stream.of(name()), Stream.of(otherNames))
                .map(Backend::plain)
                .toList();
    }

    /** Case and punctuation do not count. */
    public static Backend named(String name) {
        String plain = plain(Words.excerpt(name));
        return Arrays.stream(values())
                .filter(backend -> backend.names.contains(plain))
                .findFirst()
                .orElseThrow(() -> Refusal.invalid(
                        "the backend '%.60s' is unknown; give its costs, the engine's own name for it, or one of %s",
                        name, String.join(", ", labels())));
    }

    public static List<String> labels() {
        return Arrays.stream(values()).map(Backend::label).toList();
    }

    private static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "");
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** The kernels that run, where the name stands for several. */
    Backend resolve(Hardware hardware, int nodes, int tokensPerRank) {
        boolean blackwell = List.of(Hardware.B200, Hardware.B300, Hardware.GB200, Hardware.GB300)
                .contains(hardware);
        return switch (this) {
            case DEEPEP -> tokensPerRank <= MOST_DECODE_TOKENS ? DEEPEP_LOW_LATENCY : DEEPEP_NORMAL;
            case AUTO -> blackwell && (nodes == 1 || hardware.linksSpanHosts()) ? FLASHINFER : ALL_GATHER;
            default -> this;
        };
    }

    /** Only a resolved backend has one. */
    Exchange exchange() {
        return Objects.requireNonNull(exchange);
    }
}
