/** How changes are ordered, committed and made safe to retry. */
@NullMarked
package dev.ballast.platform.transactions;

import org.jspecify.annotations.NullMarked;
