/** Counts of tokens by layer and expert, as engines and people save them. */
@NullMarked
package dev.ballast.experts.formats.loads;

import org.jspecify.annotations.NullMarked;
