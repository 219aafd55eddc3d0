package dev.ballast.platform.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.Optional;
import org.springframework.stereotype.Component;

/** Recognises the three kinds of token. */
@Component
class Tokens {
    private final SecurityProperties settings;
    private final JobTokenLookup jobTokens;

    Tokens(SecurityProperties settings, JobTokenLookup jobTokens) {
        this.settings = settings;
        this.jobTokens = jobTokens;
    }

    Optional<Caller> identify(String token) {
        return configured(token).or(() -> jobTokens.jobOf(token).map(Caller::ofJob));
    }

    /** From memory, so a token that was just revoked may still be recalled. */
    Optional<Caller> recall(String token) {
        return configured(token).or(() -> jobTokens.recentJobOf(token).map(Caller::ofJob));
    }

    /** The tokens of the settings, which need no database. */
    Optional<Caller> configured(String token) {
        return settings.callerWith(secret -> matches(token, secret));
    }

    /** Takes a time that tells nothing about the secret. */
    static boolean matches(String given, String secret) {
        return !secret.isEmpty() && MessageDigest.isEqual(given.getBytes(UTF_8), secret.getBytes(UTF_8));
    }
}
