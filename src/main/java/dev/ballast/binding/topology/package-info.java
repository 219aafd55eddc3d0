/** A host's CPUs and devices, and which cores each device gets. It reads no files and runs no programs. */
@NullMarked
package dev.ballast.binding.topology;

import org.jspecify.annotations.NullMarked;
