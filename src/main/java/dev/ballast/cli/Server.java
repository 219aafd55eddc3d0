package dev.ballast.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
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
    private static final Duration CONNECT_TIME = Duration.ofSeconds(10);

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

    private @Nullable HttpClient client;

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
        HttpRequest request = request(method, path, body);
        try {
            // A request's own timeout ends with the headers, and a body can trickle.
            return accept(client().sendAsync(request, BodyHandlers.ofByteArray())
                    .thenApply(Server::read)
                    .get(REPLY_MILLIS, TimeUnit.MILLISECONDS));
        } catch (ExecutionException | TimeoutException | InterruptedException failure) {
            if (failure.getCause() instanceof SSLException untrusted) {
                throw new IOException(
                        "no secure connection to %s (%s); for a private authority, set SSL_CERT_FILE to its certificate"
                                .formatted(url, untrusted.getMessage()),
                        failure);
            }
            String cause = failure.getCause() == null
                    ? "timed out"
                    : requireNonNullElse(failure.getCause().getMessage(), "no connection");
            throw new IOException(
                    "no answer from %s (%s); start the server, or set BALLAST_URL".formatted(url, cause), failure);
        }
    }

    /** The message for a reply that lacks a field which a command reads. */
    String unexpectedReply() {
        return url + " does not answer as this version of Ballast does; check BALLAST_URL";
    }

    /** Its {@code json} is a missing node if the body is empty or is no JSON. */
    private record Reply(
            int status, JsonNode json, @Nullable String location) {}

    private static Reply read(HttpResponse<byte[]> response) {
        JsonNode json;
        try {
            json = JsonMapper.shared().readTree(response.body());
        } catch (JacksonException notJson) {
            json = MissingNode.getInstance();
        }
        return new Reply(
                response.statusCode(),
                json,
                response.headers().firstValue("Location").orElse(null));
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

    private HttpRequest request(String method, String path, @Nullable Object body) {
        String base = (url.contains("://") ? url : "http://" + url).replaceAll("/+$", "");
        HttpRequest.Builder request;
        try {
            request = HttpRequest.newBuilder(URI.create(base + "/api/v1" + path));
        } catch (IllegalArgumentException malformed) {
            throw Refusal.invalid("'%s' is not a server's address; give one such as http://127.0.0.1:8080", url);
        }
        request.header("Accept", "application/json, application/problem+json");
        String token = requireNonNullElse(System.getenv("BALLAST_TOKEN"), "").strip();
        // The JDK's own complaint would quote the token.
        if (!token.matches("[!-~]*")) {
            throw Refusal.invalid("BALLAST_TOKEN has a space or another character that no token has");
        }
        if (!token.isEmpty()) {
            request.header("Authorization", "Bearer " + token);
        }
        if (body == null) {
            return request.method(method, BodyPublishers.noBody()).build();
        }
        return request.header("Content-Type", "application/json")
                .method(method, BodyPublishers.ofByteArray(JsonMapper.shared().writeValueAsBytes(body)))
                .build();
    }

    /** It follows no redirect, which could take the token to another host. */
    private HttpClient client() {
        if (client == null) {
            HttpClient.Builder builder =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(CONNECT_TIME);
            String authorities = requireNonNullElse(System.getenv("SSL_CERT_FILE"), "");
            boolean ownAuthority = url.startsWith("https:") && !authorities.isEmpty();
            client = (ownAuthority ? builder.sslContext(trusting(authorities)) : builder).build();
        }
        return client;
    }

    /** Java ignores the variable that curl and the Python package follow. */
    private static SSLContext trusting(String file) {
        try {
            PemSslStore certificates =
                    PemSslStore.of(PemContent.load(Path.of(file)).getCertificates(), null);
            return SslBundle.of(new PemSslStoreBundle(null, certificates)).createSslContext();
        } catch (IOException | IllegalStateException unreadable) {
            throw Refusal.invalid("SSL_CERT_FILE is %s, which is not a readable file of PEM certificates", file);
        }
    }
}
