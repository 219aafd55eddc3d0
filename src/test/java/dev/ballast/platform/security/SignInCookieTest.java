package dev.ballast.platform.security;

import static org.assertj.core.api.Assertions.assertThat;

import jakarta.servlet.http.Cookie;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import org.junit.jupiter.api.Test;
import org.springframework.http.ResponseCookie;
import org.springframework.mock.web.MockHttpServletRequest;

class SignInCookieTest {
    private static final String TOKEN = "operator-token-of-the-test";

    private final ResponseCookie issued = replica(TOKEN, 0).issue(TOKEN, false);

    @Test
    void itExpiresWhateverTheBrowserDoes() {
        assertThat(replica(TOKEN, 11).identify(request(issued.getValue()))).contains(Caller.OPERATOR);
        assertThat(replica(TOKEN, 12).identify(request(issued.getValue()))).isEmpty();
    }

    @Test
    void itsExpiryCannotBeMoved() {
        assertThat(replica(TOKEN, 0).identify(request("9" + issued.getValue()))).isEmpty();
    }

    @Test
    void aNewTokenSignsEveryoneOut() {
        assertThat(replica(TOKEN + "-2", 0).identify(request(issued.getValue())))
                .isEmpty();
    }

    private static SignInCookie replica(String token, int hoursLater) {
        return new SignInCookie(
                SecurityPropertiesTest.settings(token, "", false),
                Clock.fixed(Instant.EPOCH.plus(Duration.ofHours(hoursLater)), ZoneOffset.UTC));
    }

    private MockHttpServletRequest request(String value) {
        MockHttpServletRequest request = new MockHttpServletRequest();
        request.setCookies(new Cookie(issued.getName(), value));
        return request;
    }
}
