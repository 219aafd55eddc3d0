package dev.ballast.experts.planner.mindie;

/** MindIE-SD's ways to place experts. */
public enum MindieMode {
    /** All-to-all: tokens travel to their experts, and spare slots keep more of them at home. */
    A2A,
    /** All-gather: every rank sees every token, and spare slots lower the busiest rank's load. */
    AG,
    /** Exchange: a few swaps from the present layout, each of which keeps its two slots. */
    EX
}
