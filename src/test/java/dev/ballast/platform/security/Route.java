package dev.ballast.platform.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.util.regex.Pattern;

/** A route of the API document, and who may call it. */
record Route(String method, String path) {
    private static final Pattern ORDERS = Pattern.compile("PATCH .*|DELETE .*\\{job}|PUT .*/(fastdeploy|\\{replica})"
            + "|.*/(apply|cancel|rollback|pause|experts/resume|trials.*|resize|reopen|cordons/.*|roster/drain)");

    /** The manual's table, written apart from the rules that it checks. */
    boolean isOpenToItsJob() {
        return isStateless()
                || (path.startsWith("/api/v1/hosts/") && method.equals("PUT"))
                || (path.startsWith("/api/v1/jobs/{job}")
                        && !path.startsWith("/api/v1/jobs/{job}/tokens")
                        && (method.equals("GET") || !isOrder()));
    }

    boolean isOpenToTheJobThatItDerivesFrom() {
        return isOpenToAnotherJob()
                || (isOpenToItsJob() && path.contains("{job}/experts"))
                || (method.equals("GET") && path.endsWith("{job}"));
    }

    private boolean isOrder() {
        return ORDERS.matcher(method + " " + path).matches();
    }

    boolean isOpenToAnotherJob() {
        return isOpenToItsJob() && !path.contains("{job}");
    }

    boolean isOpenToReadOnly() {
        return isStateless()
                || (method.equals("GET") && !path.startsWith("/api/v1/admin/") && !path.endsWith("/strategy"));
    }

    private boolean isStateless() {
        return method.equals("POST") && (path.startsWith("/api/v1/plans") || path.equals("/api/v1/roles/resolve"));
    }

    /** The refusal for want of access, or 0 for any other reply. The body is broken, so that little is changed. */
    int denial(Api caller) {
        return denial(caller, "walked");
    }

    int denial(Api caller, String job) {
        String concrete = path.replace("{job}", job).replaceAll("\\{\\w+}", "0");
        Api.Reply reply = caller.send(method, "/" + concrete, method.startsWith("P") ? "{" : null);
        assertThat(reply.status()).as("%s: %s", this, reply.text()).isLessThan(500);
        if (reply.status() != 401 && reply.status() != 403) {
            return 0;
        }
        assertThat(reply.refused(reply.status())).contains("token");
        return reply.status();
    }
}
