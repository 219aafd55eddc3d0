package dev.ballast.platform.security;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SignInCookieTest {
    private static final String TOKEN = "operator-token-of-the-test";

    private final SignInCookie issued = SignInCookie.sign(TOKEN, Instant.EPOCH.plus(Duration.ofHours(12)));

    @Test
    void itExpiresWhateverTheBrowserDoes() {
        assertThat(signer(issued, TOKEN, 11)).contains(Caller.OPERATOR);
        assertThat(signer(issued, TOKEN, 12)).isEmpty();
    }

    @Test
    void itsExpiryAndIdCannotBeChanged() {
        String another = SignInCookie.sign(TOKEN, Instant.EPOCH).id();
        assertThat(signer(new SignInCookie(issued.id(), issued.expiry() + 1, issued.signature()), TOKEN, 0))
                .isEmpty();
        assertThat(signer(new SignInCookie(another, issued.expiry(), issued.signature()), TOKEN, 0))
                .isEmpty();
    }

    @Test
    void aNewTokenSignsEveryoneOut() {
        assertThat(signer(issued, TOKEN + "-2", 0)).isEmpty();
    }

    private static Optional<Caller> signer(SignInCookie cookie, String token, int hoursLater) {
        return cookie.signer(
                SecurityPropertiesTest.settings(token, "", false), Instant.EPOCH.plus(Duration.ofHours(hoursLater)));
    }
}
