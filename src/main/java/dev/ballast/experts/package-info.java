/** Expert balancing: declaring a job and reading how it is doing. The work is in the packages below. */
@NullMarked
package dev.ballast.experts;

import org.jspecify.annotations.NullMarked;
