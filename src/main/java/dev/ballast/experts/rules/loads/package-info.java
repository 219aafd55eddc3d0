/** Reports of load, the windows that they add up to, and the sample of routing. */
@NullMarked
package dev.ballast.experts.rules.loads;

import org.jspecify.annotations.NullMarked;
