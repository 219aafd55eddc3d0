/** What Ballast knows of accelerators and exchange backends, and the costs that follow for a model on them. */
@NullMarked
package dev.ballast.experts.catalogue;

import org.jspecify.annotations.NullMarked;
