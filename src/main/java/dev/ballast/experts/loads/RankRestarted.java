package dev.ballast.experts.loads;

import dev.ballast.experts.model.ExpertJob;

/** Published under the job's lock when a rank shows a new incarnation. */
public record RankRestarted(ExpertJob job, int rank) {}
