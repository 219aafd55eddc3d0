package dev.ballast.platform.security;

import java.util.Optional;

/** Finds the job that a token was issued for. */
public interface JobTokenLookup {
    /** Empty for an unknown or revoked token. Throws when the database cannot say. */
    Optional<String> jobOf(String token);

    /** The job that the token had when it was checked in the last few minutes. It needs no database, and grants nothing. */
    Optional<String> recentJobOf(String token);

    boolean hasTokens(String job);
}
