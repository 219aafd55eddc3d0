/** Which copy of an expert gets which tokens. Each engine's rule is written once, in {@code Lanes} and {@code Senders}. */
@NullMarked
package dev.ballast.experts.planner.dispatch;

import org.jspecify.annotations.NullMarked;
