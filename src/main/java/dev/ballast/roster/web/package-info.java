/** The routes of a roster, with their requests and views. */
@NullMarked
package dev.ballast.roster.web;

import org.jspecify.annotations.NullMarked;
