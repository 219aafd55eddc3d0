/** The steps that programs report, and the hangs and stragglers that they show. */
@NullMarked
package dev.ballast.roster.rules.progress;

import org.jspecify.annotations.NullMarked;
