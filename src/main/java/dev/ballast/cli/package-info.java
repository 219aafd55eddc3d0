/** The {@code ballast} command. Only {@code serve} starts Spring. */
@NullMarked
package dev.ballast.cli;

import org.jspecify.annotations.NullMarked;
