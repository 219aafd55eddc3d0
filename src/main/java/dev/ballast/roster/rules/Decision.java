package dev.ballast.roster.rules;

/** Something that a roster decided, for the job's history. */
public record Decision(String type, String message) {}
