package dev.ballast.demo;

/** A generated group of processes. */
interface Actor {
    void setUp();

    /** Called about once a second. */
    default void act(int second) {}
}
