package dev.ballast.experts.planner;

/** How an engine picks among an expert's copies, which are numbered in the order of their slots. */
public enum Dispatch {
    /** Token i of a step takes copy i mod n. vLLM's hash and SGLang's {@code dynamic} are close to it. */
    EVEN,
    /**
     * The sender's own copy; else the first on its node, if some but not all copies are there; else evenly. This is
     * SGLang's {@code static}, its default.
     */
    NEAREST,
    /** Rank r takes copy r mod n, as in vllm-ascend. */
    MODULO
}
