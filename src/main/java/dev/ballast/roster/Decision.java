package dev.ballast.roster;

/** Something that a roster decided, for the job's history. */
record Decision(String type, String message) {}
