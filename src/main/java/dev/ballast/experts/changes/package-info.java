/** Rearrangements: deciding on one, taking it through its states and keeping the history. */
@NullMarked
package dev.ballast.experts.changes;

import org.jspecify.annotations.NullMarked;
