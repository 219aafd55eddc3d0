/** Decides when a request gets a thread and memory, so that no job and no client can take them all. */
@NullMarked
package dev.ballast.platform.admission;

import org.jspecify.annotations.NullMarked;
