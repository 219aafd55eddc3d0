/** The operator's pages. They read through each feature's public views, and are rendered on the server. */
@NullMarked
package dev.ballast.console;

import org.jspecify.annotations.NullMarked;
