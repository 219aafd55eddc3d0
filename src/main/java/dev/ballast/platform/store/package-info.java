/** The database: where it is, its time, and how changes to it are ordered and committed. */
@NullMarked
package dev.ballast.platform.store;

import org.jspecify.annotations.NullMarked;
