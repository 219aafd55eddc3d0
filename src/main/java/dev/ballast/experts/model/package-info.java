/** What a job declared, and the placement that is live. */
@NullMarked
package dev.ballast.experts.model;

import org.jspecify.annotations.NullMarked;
