/** The routes, requests and views that all expert jobs share, and planning without a job. */
@NullMarked
package dev.ballast.experts.web;

import org.jspecify.annotations.NullMarked;
