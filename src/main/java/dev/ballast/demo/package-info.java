/** Generated trainers for {@code ballast serve --demo}. They know Ballast only through its HTTP API. */
@NullMarked
package dev.ballast.demo;

import org.jspecify.annotations.NullMarked;
