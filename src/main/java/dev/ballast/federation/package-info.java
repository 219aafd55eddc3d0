/** Federated rounds: who trains next, for how long, and what came of it. The model never passes through. */
@NullMarked
package dev.ballast.federation;

import org.jspecify.annotations.NullMarked;
