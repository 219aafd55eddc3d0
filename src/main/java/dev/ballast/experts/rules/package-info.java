/** The rules of expert balancing, in plain Java. A command changes an {@link dev.ballast.experts.rules.ExpertJob}, which collects the new state and its effects. */
@NullMarked
package dev.ballast.experts.rules;

import org.jspecify.annotations.NullMarked;
