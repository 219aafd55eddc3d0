/** Paddle's roles, and the environment variables that carry them. Plain Java. */
@NullMarked
package dev.ballast.roster.paddle;

import org.jspecify.annotations.NullMarked;
