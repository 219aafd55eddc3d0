/** The one mechanism for deadlines, leases and cool-downs. Timers live in the database and pause while Ballast is down. */
@NullMarked
package dev.ballast.platform.timers;

import org.jspecify.annotations.NullMarked;
