/** The store that several replicas share. */
@NullMarked
package dev.ballast.platform.store.postgres;

import org.jspecify.annotations.NullMarked;
