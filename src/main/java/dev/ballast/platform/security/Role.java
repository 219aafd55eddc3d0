package dev.ballast.platform.security;

/** What a token is worth. */
enum Role {
    OPERATOR,
    READ_ONLY,
    JOB
}
