/** The port that speaks Paddle's own HTTP protocols: the launcher's master and the Gloo store. */
@NullMarked
package dev.ballast.roster.paddle.wire;

import org.jspecify.annotations.NullMarked;
