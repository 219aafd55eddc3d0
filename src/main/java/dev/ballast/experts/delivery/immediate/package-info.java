/** Delivery to engines that read a file at start-up. */
@NullMarked
package dev.ballast.experts.delivery.immediate;

import org.jspecify.annotations.NullMarked;
