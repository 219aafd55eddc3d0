/** A model's layers and sizes, and the config.json that states them. */
@NullMarked
package dev.ballast.experts.formats.model;

import org.jspecify.annotations.NullMarked;
