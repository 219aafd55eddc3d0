/** Plans one layer in each of MindIE-SD's three modes. Pure Java over arrays. */
@NullMarked
package dev.ballast.experts.planner.mindie;

import org.jspecify.annotations.NullMarked;
