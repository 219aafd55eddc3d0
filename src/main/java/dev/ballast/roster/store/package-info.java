/** How a roster is stored, and the one writer that runs its rules under the job's lock. */
@NullMarked
package dev.ballast.roster.store;

import org.jspecify.annotations.NullMarked;
