/** The default store. Only this package may use H2's own classes, as it relies on the internals of one version. */
@NullMarked
package dev.ballast.platform.store.h2;

import org.jspecify.annotations.NullMarked;
