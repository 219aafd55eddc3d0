/** Who has which role in a job, generation after generation. */
@NullMarked
package dev.ballast.roster;

import org.jspecify.annotations.NullMarked;
