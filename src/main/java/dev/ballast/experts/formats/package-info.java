/** The load and placement files of serving engines. Readers execute nothing, and check sizes before they allocate. */
@NullMarked
package dev.ballast.experts.formats;

import org.jspecify.annotations.NullMarked;
