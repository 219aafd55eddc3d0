/** Delivery to engines that acknowledge nothing: each layer changes by itself, and the next reports are the proof. */
@NullMarked
package dev.ballast.experts.delivery.observed;

import org.jspecify.annotations.NullMarked;
