package dev.ballast.experts.changes;

import dev.ballast.experts.model.ExpertJob;

/** Published under the job's lock when a rearrangement has ended or was skipped. */
record FlightEnded(ExpertJob job) {}
