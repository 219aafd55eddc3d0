package dev.ballast.platform.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

class SecurityPropertiesTest {
    private static final String TOKEN = "0123456789abcdef";

    @ParameterizedTest
    @NullSource
    @ValueSource(strings = {"0.0.0.0", "::", "192.0.2.1"})
    void beyondLoopbackItNeedsATokenOrTheSwitch(String literal) throws UnknownHostException {
        InetAddress address = literal == null ? null : InetAddress.getByName(literal);

        assertThatThrownBy(() -> settings("", "", false).check(address))
                .hasMessageContainingAll("BALLAST_SECURITY_OPERATOR_TOKEN", "allow-anonymous=true");
        settings(TOKEN, "", false).check(address);
        settings("", "", true).check(address);
    }

    @Test
    void eachNamedOperatorNeedsATokenOfTheirOwn() {
        String token = "0123456789abcdef";
        SecurityProperties named =
                new SecurityProperties("", "", Map.of("on-call", token + "\n"), false, List.of(), Duration.ofHours(1));
        assertThat(named.isOpen()).isFalse();
        assertThat(named.callerWith(token::equals)).map(Caller::role).contains(Permission.OPERATOR);
        assertThat(named.callerWith(""::equals)).isEmpty();
        assertThatThrownBy(() -> new SecurityProperties(
                                token, "", Map.of("on-call", token), false, List.of(), Duration.ofHours(1))
                        .check(null))
                .hasMessageContaining("operators.on-call")
                .hasMessageNotContaining(token);
    }

    @Test
    void theSwitchDoesNotDisarmAToken() {
        assertThat(settings(TOKEN + "\n", "", true).isOpen()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"hunter2", "two words of sixteen letters"})
    void aWeakTokenIsRefusedWithoutBeingPrinted(String token) {
        assertThatThrownBy(() -> settings(token, "", false).check(null))
                .hasMessageContaining("operator-token must be")
                .hasMessageNotContaining(token);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", TOKEN})
    void aReadOnlyTokenNeedsADifferentOperatorToken(String operator) {
        assertThatThrownBy(() -> settings(operator, TOKEN, false).check(InetAddress.getLoopbackAddress()))
                .hasMessageContaining("limits nobody");
    }

    static SecurityProperties settings(String operator, String readOnly, boolean allowAnonymous) {
        return new SecurityProperties(operator, readOnly, Map.of(), allowAnonymous, List.of(), Duration.ofHours(12));
    }
}
