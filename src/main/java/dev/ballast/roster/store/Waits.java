package dev.ballast.roster.store;

import dev.ballast.roster.rules.generations.LiveGeneration;
import java.util.List;

/** A bean that holds members up apart from the roster, and says for whom they wait. */
public interface Waits {
    /** For the roster's concerns. Called in a read transaction. */
    List<String> describe(String job, LiveGeneration generation);
}
