/** CPU binding through the server: hosts post their facts, get their cores, and are kept for operators to see. */
@NullMarked
package dev.ballast.binding;

import org.jspecify.annotations.NullMarked;
