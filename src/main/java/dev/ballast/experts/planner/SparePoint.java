package dev.ballast.experts.planner;

/** The balance of a fresh plan with this many slots in a layer. */
public record SparePoint(int slots, double balance) {}
