package dev.ballast.experts.planner;

/** How a sender picks among an expert's copies, which are numbered in the order of their slots. */
public enum Dispatch {
    /** Token i of a step takes copy i mod n, as under SGLang's {@code dynamic} without an all-to-all backend. */
    EVEN,
    /**
     * The sender's own copy; else the first on its node, if some but not all copies are there; else evenly. This is
     * SGLang's {@code static}, its default with an all-to-all backend.
     */
    NEAREST,
    /** Rank r takes copy r mod n, as in vllm-ascend. */
    MODULO,
    /** A {@link DispatchTable}, planned with the placement, names the copy. Until there is one, copies share evenly. */
    TABLE,
    /** vLLM's hash of a token's place among its sender's tokens. With few tokens a rank, the shares are uneven. */
    HASH,
    /** Each pick draws a copy, as under SGLang's {@code dynamic} with an all-to-all backend. */
    RANDOM
}
