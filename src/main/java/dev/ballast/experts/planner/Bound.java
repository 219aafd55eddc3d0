package dev.ballast.experts.planner;

/** A balance that no placement of this shape can exceed on these loads, and why. */
public record Bound(double balance, Limit limit, String explanation) {}
