/** Moving a store from H2 to PostgreSQL, and noticing one that was left behind. */
@NullMarked
package dev.ballast.platform.store.move;

import org.jspecify.annotations.NullMarked;
