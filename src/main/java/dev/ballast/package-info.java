/** Ballast: a control plane for distributed training and serving. Each package below is one feature. */
@NullMarked
package dev.ballast;

import org.jspecify.annotations.NullMarked;
