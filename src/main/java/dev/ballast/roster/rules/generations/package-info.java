/** When a generation forms and ends, and which member gets which rank in it. */
@NullMarked
package dev.ballast.roster.rules.generations;

import org.jspecify.annotations.NullMarked;
