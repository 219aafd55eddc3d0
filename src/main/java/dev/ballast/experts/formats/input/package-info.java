/** What every reader shares: the limits, the bytes of a file, and streamed JSON. */
@NullMarked
package dev.ballast.experts.formats.input;

import org.jspecify.annotations.NullMarked;
