package dev.ballast.experts.ranks;

import dev.ballast.experts.model.ExpertJob;

/** Instructs the ranks of a job whose delivery goes by layer. */
public interface LayerInstructions {

    /** Called in a read transaction. */
    Instruction next(ExpertJob job, int rank);
}
