/** The experts that single tokens chose, as engines return and record them. */
@NullMarked
package dev.ballast.experts.formats.routing;

import org.jspecify.annotations.NullMarked;
