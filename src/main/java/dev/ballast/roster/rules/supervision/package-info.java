/** A run from its first generation to its outcome: who is to blame for a failure, and where the time went. */
@NullMarked
package dev.ballast.roster.rules.supervision;

import org.jspecify.annotations.NullMarked;
