/** Barrier, all-gather and all-reduce among a generation's members, for small control values. */
@NullMarked
package dev.ballast.roster.collective;

import org.jspecify.annotations.NullMarked;
