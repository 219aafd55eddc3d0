/** What each rank holds, and what it is told to fetch and send. */
@NullMarked
package dev.ballast.experts.rules.ranks;

import org.jspecify.annotations.NullMarked;
