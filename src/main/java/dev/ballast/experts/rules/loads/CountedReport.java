package dev.ballast.experts.rules.loads;

import dev.ballast.experts.rules.Incarnation;

/**
 * A report that was added to the open window.
 *
 * @param layers the layer of each row
 * @param tokens by row and expert
 * @param overtaken whether a later report of its sender came first, so that what it says of the rank is out of date
 */
public record CountedReport(
        LoadReport report, Incarnation incarnation, int[] layers, long[][] tokens, boolean overtaken) {}
