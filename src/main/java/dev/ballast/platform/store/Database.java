package dev.ballast.platform.store;

/** The databases that Ballast runs on. */
public enum Database {
    H2,
    POSTGRESQL
}
