/** The clients' routes in Paddle's text format. */
@NullMarked
package dev.ballast.federation.paddle;

import org.jspecify.annotations.NullMarked;
