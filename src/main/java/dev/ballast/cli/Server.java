package dev.ballast.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemContent;
import org.springframework.boot.ssl.pem.PemSslStore;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;

/** The server that a command steers, and the flags that all such commands share. */
final class Server {
    private static final int CONNECT_MILLIS = 10_000;

    /** A trigger may wait for its turn to plan, and then plan. */
    private static final int REPLY_MILLIS = 300_000;

    @Option(
            names = "--url",
            paramLabel = "URL",
            defaultValue = "${env:BALLAST_URL:-http://127.0.0.1:8080}",
            description =
                    "The server. By default BALLAST_URL, or else this host's port 8080. BALLAST_TOKEN is sent to it.")
    private String url;

    @Option(names = "--json", description = "Print the server's answer as JSON.")
    private boolean json;

    @Spec(Spec.Target.MIXEE)
    private CommandSpec command;

    /** A job's path, with each further part as one segment. */
    static String jobPath(String job, Object... parts) {
        return Stream.of(parts)
                .map(part -> "/" + encode(part))
                .collect(Collectors.joining("", "/jobs/" + Names.check("job", job), ""));
    }

    static String encode(Object text) {
        return URLEncoder.encode(text.toString(), UTF_8).replace("+", "%20");
    }

    /** Other programs' text must not steer the terminal. */
    static String plain(JsonNode text) {
        return Words.printable(text.asString(""));
    }

    JsonNode get(String path) throws IOException {
        return call("GET", path, null);
    }

    /** Throws a {@link Refusal} when the request is at fault, and an {@link IOException} when the server is. */
    JsonNode call(String method, String path, @Nullable Object body) throws IOException {
        HttpURLConnection connection = open(path);
        FutureTask<Reply> exchange = new FutureTask<>(() -> exchange(connection, method, body));
        Thread thread = new Thread(exchange, "ballast-call");
        thread.setDaemon(true);
        thread.start();
        try {
            // A read timeout would start anew at each byte of a reply that trickles.
            return accept(exchange.get(REPLY_MILLIS, TimeUnit.MILLISECONDS));
        } catch (ExecutionException | TimeoutException | InterruptedException failure) {
            if (failure.getCause() instanceof SSLException untrusted) {
                throw new IOException(
                        "no secure connection to %s (%s); for a private authority, set SSL_CERT_FILE to its certificate"
                                .formatted(url, untrusted.getMessage()),
                        failure);
            }
            String cause = failure.getCause() == null
                    ? "timed out"
                    : failure.getCause().getMessage();
            throw new IOException(
                    "no answer from %s (%s); start the server, or set BALLAST_URL".formatted(url, cause), failure);
        }
    }

    /** The message for a reply that lacks a field which a command reads. */
    String unexpectedReply() {
        return url + " does not answer as this version of Ballast does; check BALLAST_URL";
    }

    /** @param json a missing node, if the body is empty or is no JSON */
    private record Reply(
            int status, JsonNode json, @Nullable String location) {}

    private static Reply exchange(HttpURLConnection connection, String method, @Nullable Object body)
            throws IOException {
        connection.setRequestMethod(method);
        if (body != null) {
            connection.setDoOutput(true);
            connection.setRequestProperty("Content-Type", "application/json");
            connection.getOutputStream().write(JsonMapper.shared().writeValueAsBytes(body));
        }
        int status = connection.getResponseCode();
        JsonNode json;
        try (InputStream in = status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
            json = JsonMapper.shared().readTree(in == null ? new byte[0] : in.readAllBytes());
        } catch (JacksonException notJson) {
            json = MissingNode.getInstance();
        }
        return new Reply(status, json, connection.getHeaderField("Location"));
    }

    /** Only Ballast's own refusal blames the request. What a proxy answers may pass. */
    private JsonNode accept(Reply reply) throws IOException {
        int status = reply.status();
        if (status == 204 || (status < 300 && reply.json().isContainer())) {
            return reply.json();
        }
        if (reply.location() != null && status / 100 == 3) {
            throw new IOException("%s redirects to %.200s (HTTP %d); set BALLAST_URL to Ballast's own address"
                    .formatted(url, Words.printable(reply.location()), status));
        }
        if (!reply.json().path("detail").isString()) {
            throw new IOException("%s answered with HTTP %d, %s"
                    .formatted(
                            url,
                            status,
                            status < 500
                                    ? "but not as Ballast does; check BALLAST_URL, and any proxy on the way"
                                    : "as a proxy does while Ballast is away; try again"));
        }
        if (status == 401) {
            throw Refusal.invalid("%s needs a valid token; set BALLAST_TOKEN", url);
        }
        String detail = plain(reply.json().get("detail"));
        if (status >= 400 && status < 500 && status != 429) {
            throw Refusal.invalid("%s", detail);
        }
        throw new IOException(detail);
    }

    /** Prints the answer as JSON if that was asked for, and otherwise for people. */
    void print(Object answer, Consumer<PrintWriter> forPeople) {
        PrintWriter out = command.commandLine().getOut();
        if (json) {
            out.println(JsonMapper.shared().writeValueAsString(answer));
        } else {
            forPeople.accept(out);
        }
        out.flush();
    }

    /** True once nobody reads the output any more, as after `| head`. */
    boolean outputClosed() {
        return command.commandLine().getOut().checkError() || System.out.checkError();
    }

    void note(String text) {
        command.commandLine().getErr().println("ballast: " + text);
        command.commandLine().getErr().flush();
    }

    private HttpURLConnection open(String path) throws IOException {
        String base = (url.contains("://") ? url : "http://" + url).replaceAll("/+$", "");
        if (!base.matches("https?://[^\\s/?#]+(/[^\\s?#]*)?")) {
            throw Refusal.invalid("'%s' is not a server's address; give one such as http://127.0.0.1:8080", url);
        }
        HttpURLConnection connection =
                (HttpURLConnection) URI.create(base + "/api/v1" + path).toURL().openConnection();
        String authorities = requireNonNullElse(System.getenv("SSL_CERT_FILE"), "");
        if (connection instanceof HttpsURLConnection secure && !authorities.isEmpty()) {
            secure.setSSLSocketFactory(trusting(authorities));
        }
        connection.setConnectTimeout(CONNECT_MILLIS);
        connection.setReadTimeout(REPLY_MILLIS);
        // A redirect could take the token to another host.
        connection.setInstanceFollowRedirects(false);
        connection.setRequestProperty("Accept", "application/json, application/problem+json");
        // The JDK sends a POST again by itself if the connection breaks.
        connection.setRequestProperty("Idempotency-Key", UUID.randomUUID().toString());
        String token = requireNonNullElse(System.getenv("BALLAST_TOKEN"), "").strip();
        // The JDK's own complaint would quote the token.
        if (!token.matches("[!-~]*")) {
            throw Refusal.invalid("BALLAST_TOKEN has a space or another character that no token has");
        }
        if (!token.isEmpty()) {
            connection.setRequestProperty("Authorization", "Bearer " + token);
        }
        return connection;
    }

    /** Java ignores the variable that curl and the Python package follow. */
    private static SSLSocketFactory trusting(String file) {
        try {
            PemSslStore certificates =
                    PemSslStore.of(PemContent.load(Path.of(file)).getCertificates(), null);
            return SslBundle.of(new PemSslStoreBundle(null, certificates))
                    .createSslContext()
                    .getSocketFactory();
        } catch (IOException | IllegalStateException unreadable) {
            throw Refusal.invalid("SSL_CERT_FILE is %s, which is not a readable file of PEM certificates", file);
        }
    }
}
