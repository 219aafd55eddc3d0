/** Drives an unmodified FastDeploy deployment through its HTTP API. */
@NullMarked
package dev.ballast.experts.delivery.fastdeploy;

import org.jspecify.annotations.NullMarked;
