/** The one mechanism for leases, deadlines and timers. They live in the database and pause while Ballast is down. */
@NullMarked
package dev.ballast.platform.lease;

import org.jspecify.annotations.NullMarked;
