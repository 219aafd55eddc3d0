package dev.ballast.experts.planner;

/** The balance that a number of moves buys. */
public record CurvePoint(int moves, double balance) {}
