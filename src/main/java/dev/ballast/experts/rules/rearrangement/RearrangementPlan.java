package dev.ballast.experts.rules.rearrangement;

import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.experts.rules.Placement;
import java.util.List;

/** The matrices of a rearrangement: the loads that it was judged on, both placements, and balance against moves. */
public record RearrangementPlan(long[][] loads, Placement from, Placement to, List<CurvePoint> curve) {}
