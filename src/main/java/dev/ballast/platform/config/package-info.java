/** The settings that all features share. Their defaults and meanings are in application.yml. */
@NullMarked
package dev.ballast.platform.config;

import org.jspecify.annotations.NullMarked;
