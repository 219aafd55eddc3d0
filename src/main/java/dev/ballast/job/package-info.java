/** Jobs, their event history and their metrics. A job is a name under which the features keep their state. */
@NullMarked
package dev.ballast.job;

import org.jspecify.annotations.NullMarked;
