package dev.ballast.experts.rules.rearrangement;

import java.time.Instant;

/** When a rearrangement entered a state, and why. */
public record Transition(RearrangementState state, Instant at, String reason) {}
