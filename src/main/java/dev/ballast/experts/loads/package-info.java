/** Takes in token counts and sums them into windows. */
@NullMarked
package dev.ballast.experts.loads;

import org.jspecify.annotations.NullMarked;
