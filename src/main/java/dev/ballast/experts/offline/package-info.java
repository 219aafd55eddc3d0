/** Planning from files, with no job: what the command and the plans route share. */
@NullMarked
package dev.ballast.experts.offline;

import org.jspecify.annotations.NullMarked;
