/** How a federation is stored, and the one writer that runs its rules under the job's lock. */
@NullMarked
package dev.ballast.federation.store;

import org.jspecify.annotations.NullMarked;
