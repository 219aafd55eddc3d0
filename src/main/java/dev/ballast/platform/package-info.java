/** What every feature shares. The classes directly in this package are plain Java, for the pure algorithms too. */
@NullMarked
package dev.ballast.platform;

import org.jspecify.annotations.NullMarked;
