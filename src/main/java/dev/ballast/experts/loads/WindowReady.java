package dev.ballast.experts.loads;

import dev.ballast.experts.model.ExpertJob;

/** Published under the job's lock when the open window comes to hold enough to plan from. */
public record WindowReady(ExpertJob job) {}
