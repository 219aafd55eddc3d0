package dev.ballast.experts.rules.trial;

/** Whose balancer a replica runs. */
public enum Arm {
    ENGINE,
    BALLAST;

    Arm other() {
        return this == ENGINE ? BALLAST : ENGINE;
    }
}
