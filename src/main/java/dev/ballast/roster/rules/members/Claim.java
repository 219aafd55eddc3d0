package dev.ballast.roster.rules.members;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.platform.Words;
import java.util.UUID;

/**
 * What one member's variable says about the whole job, on which all members must agree. A list can be long, so only its
 * digest and its start are kept.
 */
public record Claim(String variable, String excerpt, String digest) {
    public static Claim of(String variable, String value) {
        return of(variable, value, value);
    }

    public static Claim of(String variable, String value, String normalized) {
        return new Claim(
                variable,
                Words.excerpt(value),
                UUID.nameUUIDFromBytes(normalized.getBytes(UTF_8)).toString());
    }

    public boolean contradicts(Claim other) {
        return variable.equals(other.variable) && !digest.equals(other.digest);
    }
}
