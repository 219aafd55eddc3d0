package dev.ballast.job;

import java.security.SecureRandom;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;

/** The text of a job's token. It is plain enough for a path or a Paddle job id, and easy to find in a leak. */
final class TokenSecrets {
    private static final String PREFIX = "bal_";
    private static final int LENGTH = 40;
    private static final String ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    private static final Pattern SYNTAX = Pattern.compile(PREFIX + "[A-Za-z0-9]{" + LENGTH + "}");
    private static final SecureRandom RANDOM = new SecureRandom();

    private TokenSecrets() {}

    static String generate() {
        StringBuilder secret = new StringBuilder(PREFIX);
        RANDOM.ints(LENGTH, 0, ALPHABET.length()).forEach(index -> secret.append(ALPHABET.charAt(index)));
        return secret.toString();
    }

    static boolean isWellFormed(String secret) {
        return SYNTAX.matcher(secret).matches();
    }

    static String hash(String secret) {
        return DigestUtils.sha256Hex(secret);
    }
}
