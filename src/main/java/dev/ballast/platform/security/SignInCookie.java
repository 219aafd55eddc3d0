package dev.ballast.platform.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import java.security.GeneralSecurityException;
import java.time.Clock;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.springframework.http.ResponseCookie;
import org.springframework.stereotype.Component;
import org.springframework.web.util.WebUtils;

/**
 * The console's sign-in: an expiry time, signed with the token that was typed. Any replica can check it, the browser
 * keeps no token, and changing a token signs out all who used it.
 */
@Component
class SignInCookie {
    private static final String NAME = "ballast-sign-in";
    private static final String ALGORITHM = "HmacSHA256";
    private static final Pattern VALUE = Pattern.compile("(\\d{1,18})\\.[0-9a-f]{64}");

    private final SecurityProperties settings;
    private final Clock clock;

    SignInCookie(SecurityProperties settings, Clock clock) {
        this.settings = settings;
        this.clock = clock;
    }

    ResponseCookie issue(String token, boolean overTls) {
        long expiry = clock.instant().plus(settings.signInLifetime()).getEpochSecond();
        return cookie(signed(expiry, token), settings.signInLifetime(), overTls);
    }

    ResponseCookie clear(boolean overTls) {
        return cookie("", Duration.ZERO, overTls);
    }

    Optional<Caller> identify(HttpServletRequest request) {
        Cookie cookie = WebUtils.getCookie(request, NAME);
        Matcher value = VALUE.matcher(cookie == null ? "" : cookie.getValue());
        long expiry = value.matches() ? Long.parseLong(value.group(1)) : 0;
        if (expiry <= clock.instant().getEpochSecond()) {
            return Optional.empty();
        }
        return settings.callerWith(token -> Tokens.matches(value.group(), signed(expiry, token)));
    }

    private static String signed(long expiry, String token) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(token.getBytes(UTF_8), ALGORITHM));
            return expiry + "." + HexFormat.of().formatHex(mac.doFinal((NAME + expiry).getBytes(UTF_8)));
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException("every JDK has " + ALGORITHM, impossible);
        }
    }

    private static ResponseCookie cookie(String value, Duration lifetime, boolean overTls) {
        return ResponseCookie.from(NAME, value)
                .path("/")
                .maxAge(lifetime)
                .httpOnly(true)
                .sameSite("Strict")
                .secure(overTls)
                .build();
    }
}
