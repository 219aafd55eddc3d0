/** The storage and routes of trials. {@link dev.ballast.experts.rules.trial} has their rules and statistics. */
@NullMarked
package dev.ballast.experts.trial;

import org.jspecify.annotations.NullMarked;
