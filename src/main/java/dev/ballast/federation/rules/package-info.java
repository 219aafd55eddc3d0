/** The rules of a federation, in plain Java: no framework, no clock and no storage. */
@NullMarked
package dev.ballast.federation.rules;

import org.jspecify.annotations.NullMarked;
