/** Plumbing for users' text, with no framework. */
@NullMarked
package dev.ballast.platform.text;

import org.jspecify.annotations.NullMarked;
