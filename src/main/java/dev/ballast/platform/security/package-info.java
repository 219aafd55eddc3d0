/** Who may call what. */
@NullMarked
package dev.ballast.platform.security;

import org.jspecify.annotations.NullMarked;
