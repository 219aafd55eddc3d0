package dev.ballast.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the command says when something other than Ballast answers. */
class BehindAProxyTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            200 |                      | HTTP 200, but not as Ballast does
            200 | {"name": "j", "att   | HTTP 200, but not as Ballast does
            200 | {"status": "ok"}     | does not answer as this version of Ballast does
            502 | <p>Bad Gateway</p>   | HTTP 502, as a proxy does while Ballast is away
            401 | <p>Sign in</p>       | HTTP 401, but not as Ballast does
            301 | <p>Moved</p>         | redirects to https://ballast.example/ (HTTP 301)
            503 | {"detail": "a\\u202eb\\u009b"} | a?b?
            """)
    void theMessageNamesTheCause(int status, String body, String message) throws IOException {
        HttpServer proxy = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        proxy.createContext("/", exchange -> {
            exchange.getResponseHeaders().add("Location", "https://ballast.example/");
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(body == null ? new byte[0] : body.getBytes(UTF_8));
            exchange.close();
        });
        proxy.start();
        StringWriter err = new StringWriter();
        try {
            int exit = Main.commandLine()
                    .setOut(new PrintWriter(new StringWriter()))
                    .setErr(new PrintWriter(err))
                    .execute(
                            "status",
                            "j",
                            "--url",
                            "127.0.0.1:" + proxy.getAddress().getPort());
            assertThat(exit).isOne();
            assertThat(err.toString()).contains(message).hasLineCount(1);
        } finally {
            proxy.stop(0);
        }
    }
}
