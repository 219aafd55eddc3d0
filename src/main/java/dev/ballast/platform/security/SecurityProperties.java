package dev.ballast.platform.security;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Who may call. Without an operator token the server is open, and every caller counts as the operator.
 *
 * @param operators further operator tokens, by the name that events show for them
 * @param allowAnonymous whether an open server may listen beyond loopback
 * @param allowedHosts names beside loopback's that an open server answers to
 * @param signInLifetime how long a browser stays signed in to the console
 */
@ConfigurationProperties("ballast.security")
record SecurityProperties(
        String operatorToken,
        String readOnlyToken,
        @DefaultValue Map<String, String> operators,
        boolean allowAnonymous,
        List<String> allowedHosts,
        Duration signInLifetime) {
    private static final Pattern TOKEN = Pattern.compile("[A-Za-z0-9._~+/=-]{16,512}");

    SecurityProperties {
        // A token that comes from a file often ends in a line break.
        operatorToken = operatorToken.strip();
        readOnlyToken = readOnlyToken.strip();
        operators = new TreeMap<>(operators);
        operators.replaceAll((name, token) -> token.strip());
    }

    /** The caller whose token passes the test. */
    Optional<Caller> callerWith(Predicate<String> test) {
        if (!operatorToken.isEmpty() && test.test(operatorToken)) {
            return Optional.of(Caller.OPERATOR);
        }
        if (!readOnlyToken.isEmpty() && test.test(readOnlyToken)) {
            return Optional.of(Caller.READ_ONLY);
        }
        return operators.keySet().stream()
                .filter(name -> test.test(operators.getOrDefault(name, "")))
                .findFirst()
                .map(Caller::operator);
    }

    boolean isOpen() {
        return operatorToken.isEmpty() && operators.isEmpty();
    }

    /** Not Bean Validation, whose report would print the token. A null address stands for every interface. */
    void check(@Nullable InetAddress address) {
        checkSyntax("operator-token", operatorToken);
        checkSyntax("read-only-token", readOnlyToken);
        Set<String> taken = new HashSet<>(List.of("", operatorToken, readOnlyToken));
        operators.forEach((name, token) -> {
            checkSyntax("operators." + Names.check("person in ballast.security.operators", name), token);
            if (!taken.add(token)) {
                throw Refusal.invalid(
                        "ballast.security.operators.%s is empty, or is another's token; give each a token of their own",
                        name);
            }
        });
        if (!readOnlyToken.isEmpty() && (isOpen() || readOnlyToken.equals(operatorToken))) {
            throw Refusal.invalid(
                    "ballast.security.read-only-token limits nobody without a different ballast.security.operator-token; set one");
        }
        if (signInLifetime.toSeconds() <= 0) {
            throw Refusal.invalid("ballast.security.sign-in-lifetime is %s; set a time such as 12h", signInLifetime);
        }
        if (isOpen() && !allowAnonymous && (address == null || !address.isLoopbackAddress())) {
            throw Refusal.invalid(
                    "server.address is %s, where anyone on the network could change every job; set"
                            + " BALLAST_SECURITY_OPERATOR_TOKEN, or accept that with --ballast.security.allow-anonymous=true",
                    address == null ? "every interface" : address.getHostAddress());
        }
    }

    private static void checkSyntax(String name, String token) {
        if (!token.isEmpty() && !TOKEN.matcher(token).matches()) {
            throw Refusal.invalid(
                    "ballast.security.%s must be 16 to 512 letters, digits and ._~+/=-; `openssl rand -hex 24` makes one",
                    name);
        }
    }

    @Override
    public String toString() {
        return isOpen() ? "open" : "tokens required";
    }
}
