/** The one long-poll mechanism. A waiter holds no thread and no database connection. */
@NullMarked
package dev.ballast.platform.waiting;

import org.jspecify.annotations.NullMarked;
