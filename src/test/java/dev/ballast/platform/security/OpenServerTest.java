package dev.ballast.platform.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** With no token set, programs need nothing, and other web pages get nowhere. */
class OpenServerTest extends ServerTest {
    @ParameterizedTest
    @ValueSource(strings = {"http://evil.example", "http://127.0.0.1:1", "null"})
    void anotherOriginCannotWrite(String origin) {
        assertThat(api.with("Origin", origin).put("/jobs/" + job, null).refused(403))
                .contains(origin);
        api.get("/jobs/" + job).refused(404);
    }

    @Test
    void itsOwnPagesCanWrite() {
        api.with("Origin", api.base()).put("/jobs/" + job, null).ok();
        // Behind a proxy that rewrites Host, the browser's word is enough.
        api.with("Origin", "https://proxy.example")
                .with("Sec-Fetch-Site", "same-origin")
                .put("/jobs/" + job, null)
                .ok();
    }

    @ParameterizedTest
    @ValueSource(strings = {"cross-site", "same-site"})
    void anotherPageMayLinkButNotLoadOrSubmit(String site) {
        Api page = api.with("Sec-Fetch-Site", site);

        page.with("Sec-Fetch-Dest", "document").get("/jobs").ok();
        page.with("Sec-Fetch-Dest", "image").get("/jobs").refused(403);
        page.with("Sec-Fetch-Dest", "document")
                .post("/jobs/" + job + "/tokens", null)
                .refused(403);
    }

    @ParameterizedTest
    @CsvSource({
        "localhost:8080, 200",
        "LOCALHOST, 200",
        "ballast.localhost, 200",
        "127.0.0.2:80, 200",
        "[::1]:8080, 200",
        "evil.example:8080, 403",
        "localhost.evil.example, 403",
        "127.0.0.1.evil.example, 403"
    })
    void itAnswersOnlyToLoopbackNames(String host, int status) throws IOException {
        try (Socket socket = new Socket(
                InetAddress.getLoopbackAddress(), URI.create(api.base()).getPort())) {
            socket.getOutputStream()
                    .write("GET /api/v1/jobs HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n"
                            .formatted(host)
                            .getBytes(UTF_8));

            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 " + status);
        }
    }

    @Test
    void aPathThatCouldBeReadTwoWaysIsAProblemReply() {
        assertThat(api.get("/jobs/a;b/events").refused(400)).contains(";");
    }

    @Test
    void repliesCarryAContentPolicyAndOpenNoSession() {
        Api.Reply reply = api.get("/jobs");

        assertThat(reply.headers().firstValue("Content-Security-Policy").orElseThrow())
                .startsWith("default-src 'self'");
        assertThat(reply.headers().firstValue("Set-Cookie")).isEmpty();
    }
}
