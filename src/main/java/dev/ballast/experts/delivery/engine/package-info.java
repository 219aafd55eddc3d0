/** Delivery to engines that move their own weights. Once a cycle each replica shows its placement, and is answered with the next. */
@NullMarked
package dev.ballast.experts.delivery.engine;

import org.jspecify.annotations.NullMarked;
