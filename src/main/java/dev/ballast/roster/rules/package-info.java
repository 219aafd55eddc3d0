/** The rules of a roster, in plain Java: no framework, no clock and no storage. */
@NullMarked
package dev.ballast.roster.rules;

import org.jspecify.annotations.NullMarked;
