package dev.ballast.experts;

import dev.ballast.experts.model.ExpertJob;
import java.util.List;

/** Lets a kind of delivery add to what needs an operator's attention. */
public interface EngineConcerns {
    /** Called in a read transaction, for every expert job. */
    List<String> of(ExpertJob job);
}
