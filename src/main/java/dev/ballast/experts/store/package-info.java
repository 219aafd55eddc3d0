/** Keeps expert jobs in the database, and holds the one writer: lock, load, decide, save, announce. */
@NullMarked
package dev.ballast.experts.store;

import org.jspecify.annotations.NullMarked;
