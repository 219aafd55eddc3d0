package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;

/**
 * FastDeploy wants them in every request's body. They go nowhere else.
 *
 * @param passwordVariable names the server's variable that holds the password, which then stays out of the store
 */
record Credentials(String user, String password, @Nullable String passwordVariable) {
    String secret() {
        return passwordVariable == null
                ? password
                : requireNonNullElse(System.getenv(passwordVariable), "").strip();
    }

    /** For text from the other side, which might echo them. */
    String hideIn(String text) {
        return secret().isEmpty() ? text : text.replace(secret(), "***");
    }

    @Override
    public String toString() {
        return "credentials";
    }
}
