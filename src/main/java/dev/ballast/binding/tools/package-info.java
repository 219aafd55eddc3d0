/** Reads what the vendors' tools print. Columns are found by name, and a layout that is not known is refused. */
@NullMarked
package dev.ballast.binding.tools;

import org.jspecify.annotations.NullMarked;
