package dev.ballast.experts.planner;

/** An expert of which no surviving rank holds a copy. */
public record LostExpert(int layer, int expert) {}
