package dev.ballast.platform.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.springframework.http.ResponseCookie;
import org.springframework.web.util.WebUtils;

/**
 * The console's cookie, signed with the token that was typed. The browser keeps no token, and changing a token signs out
 * all who used it.
 *
 * @param expiry in seconds of the epoch
 */
record SignInCookie(String id, long expiry, String signature) {
    private static final String NAME = "ballast-sign-in";
    private static final String ALGORITHM = "HmacSHA256";
    private static final Pattern VALUE = Pattern.compile("([0-9a-f-]{36})\\.(\\d{1,18})\\.([0-9a-f]{64})");

    static SignInCookie sign(String token, Instant expiry) {
        String id = UUID.randomUUID().toString();
        return new SignInCookie(id, expiry.getEpochSecond(), signature(id, expiry.getEpochSecond(), token));
    }

    static Optional<SignInCookie> of(HttpServletRequest request) {
        Cookie cookie = WebUtils.getCookie(request, NAME);
        Matcher value = VALUE.matcher(cookie == null ? "" : cookie.getValue());
        return value.matches()
                ? Optional.of(new SignInCookie(value.group(1), Long.parseLong(value.group(2)), value.group(3)))
                : Optional.empty();
    }

    static ResponseCookie cleared(boolean overTls) {
        return header("", Duration.ZERO, overTls);
    }

    /** Empty once it has expired, or its token has been changed. */
    Optional<Caller> signer(SecurityProperties settings, Instant now) {
        return expiry <= now.getEpochSecond()
                ? Optional.empty()
                : settings.callerWith(token -> Tokens.matches(signature, signature(id, expiry, token)));
    }

    ResponseCookie header(Duration lifetime, boolean overTls) {
        return header(id + "." + expiry + "." + signature, lifetime, overTls);
    }

    private static ResponseCookie header(String value, Duration lifetime, boolean overTls) {
        return ResponseCookie.from(NAME, value)
                .path("/")
                .maxAge(lifetime)
                .httpOnly(true)
                .sameSite("Strict")
                .secure(overTls)
                .build();
    }

    private static String signature(String id, long expiry, String token) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(token.getBytes(UTF_8), ALGORITHM));
            return HexFormat.of().formatHex(mac.doFinal((NAME + id + expiry).getBytes(UTF_8)));
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException("every JDK has " + ALGORITHM, impossible);
        }
    }
}
