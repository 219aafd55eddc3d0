/** Who is in a roster: what each member asked for, whether it is admitted, and who is missing. */
@NullMarked
package dev.ballast.roster.rules.members;

import org.jspecify.annotations.NullMarked;
