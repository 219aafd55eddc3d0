package dev.ballast.roster.rules;

/** Parameter-server jobs have several roles, and collective jobs only workers. */
public enum RosterMode {
    PS,
    COLLECTIVE
}
