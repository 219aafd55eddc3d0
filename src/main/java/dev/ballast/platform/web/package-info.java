/** The HTTP conventions: JSON, problem replies, request bodies, paging and the OpenAPI document. */
@NullMarked
package dev.ballast.platform.web;

import org.jspecify.annotations.NullMarked;
