package dev.ballast.experts.offline;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Makes one of the {@link PlanOptions} a flag of the commands too, such as --max-moves for maxMoves. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.RECORD_COMPONENT)
public @interface Flag {
    /** What the help calls its value. */
    String value() default "";

    /** The flag, where it is not named after the option. */
    String name() default "";

    boolean required() default false;

    /** Whether {@code replay} has it, as well as {@code plan}. */
    boolean replay() default true;
}
