package dev.ballast.platform.web;

import java.lang.annotation.ElementType;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Documents when a route answers 409. The other error replies follow from its parameters and body. */
@Target(ElementType.METHOD)
@java.lang.annotation.Retention(RetentionPolicy.RUNTIME)
public @interface Conflicts {
    String value();
}
