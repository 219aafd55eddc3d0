package dev.ballast.roster.rules.progress;

import java.time.Instant;

/**
 * The span of one generation's progress reports.
 *
 * @param lastAt when a step last advanced
 * @param slowedSeconds the part of the span that went to waiting for stragglers
 */
public record Training(
        long generation, Instant firstAt, long firstStep, Instant lastAt, long lastStep, double slowedSeconds) {}
