package dev.ballast.platform.security;

import java.util.Optional;

/** Finds the job that a token was issued for. */
public interface JobTokenLookup {
    /** Empty for an unknown or revoked token. Throws when the database cannot say. */
    Optional<String> jobOf(String token);
}
