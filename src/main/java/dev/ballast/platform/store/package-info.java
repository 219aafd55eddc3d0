/** The database: where it is, whether it is away, and what time it has. */
@NullMarked
package dev.ballast.platform.store;

import org.jspecify.annotations.NullMarked;
