/** The ways in which a plan reaches an engine, one in each package below, and what some of them share. */
@NullMarked
package dev.ballast.experts.delivery;

import org.jspecify.annotations.NullMarked;
