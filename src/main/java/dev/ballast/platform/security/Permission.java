package dev.ballast.platform.security;

/** What a token is worth. */
enum Permission {
    OPERATOR,
    READ_ONLY,
    JOB
}
