package dev.ballast.federation.store;

import java.io.Serializable;

/** The primary key of a round. */
public record RoundKey(String job, int number) implements Serializable {}
