/** The routes that all deliveries share, with their requests and views. */
@NullMarked
package dev.ballast.experts.web;

import org.jspecify.annotations.NullMarked;
