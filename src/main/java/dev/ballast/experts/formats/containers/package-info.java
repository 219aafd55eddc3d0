/** Zip, NumPy, torch and safetensors files, as far as they hold arrays of numbers. */
@NullMarked
package dev.ballast.experts.formats.containers;

import org.jspecify.annotations.NullMarked;
