/** The routes of a federation, with their requests and views. */
@NullMarked
package dev.ballast.federation.web;

import org.jspecify.annotations.NullMarked;
