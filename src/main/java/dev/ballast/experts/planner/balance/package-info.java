/** The fast descent for balance. It needs a rank's load to be a sum of shares, so it cannot lower time. */
@NullMarked
package dev.ballast.experts.planner.balance;

import org.jspecify.annotations.NullMarked;
