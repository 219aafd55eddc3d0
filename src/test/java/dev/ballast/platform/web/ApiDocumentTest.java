package dev.ballast.platform.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Holds every route to the same standard of documentation. */
class ApiDocumentTest extends ServerTest {
    private JsonNode document;

    private record Route(String method, String path, JsonNode operation) {
        @Override
        public String toString() {
            return method + " " + path;
        }
    }

    @BeforeEach
    void fetchDocument() {
        document = api.get("//v3/api-docs").ok();
    }

    @Test
    void fieldsThatMayBeNullSaySo() {
        JsonNode status = document.at("/components/schemas/ExpertStatus/properties");

        assertThat(status.at("/balance/type").toString()).isEqualTo("[\"number\",\"null\"]");
        assertThat(status.at("/rearrangement/anyOf/1/type").asString()).isEqualTo("null");
        assertThat(document.at("/components/schemas/ExpertSettings/properties/coolDown/type")
                        .asString())
                .isEqualTo("string");
    }

    @Test
    void theCommittedDocumentIsCurrent() throws IOException {
        Path current = Files.writeString(Path.of("target", "openapi.json"), document.toPrettyString() + "\n");

        assertThat(Api.JSON.readTree(Path.of("docs", "openapi.json")).equals(document))
                .as("docs/openapi.json differs from the code; if the change is meant, copy %s over it", current)
                .isTrue();
    }

    @Test
    void everyRouteHasADescriptionAndErrorReplies() {
        assertThat(routes()).isNotEmpty().allSatisfy(route -> {
            assertThat(route.operation().path("summary").asString("")).isNotBlank();
            assertThat(route.operation().path("description").asString("")).isNotBlank();
            assertThat(route.operation().get("responses").propertyNames()).contains("400", "503");
        });
    }

    /** The PUTs go first and must succeed. Another route may find its subject missing or in another state, but no fault in its example. */
    @Test
    void everyExampleWorks() {
        List<String> order = List.of("PUT", "POST", "GET", "DELETE");
        List<Route> routes = routes().stream()
                .sorted(Comparator.comparing((Route route) -> order.indexOf(route.method()))
                        .thenComparing(Route::path))
                .toList();

        assertThat(routes).allSatisfy(route -> {
            Api.Reply reply = tryOut(route);
            boolean declares = route.method().equals("PUT") && route.path().split("/").length <= 6;
            if (declares || (reply.status() != 404 && reply.status() != 409)) {
                assertThat(reply.status()).as(reply.text()).isBetween(200, 299);
            }
        });
    }

    private Api.Reply tryOut(Route route) {
        String path = "/" + route.path() + "?";
        for (JsonNode parameter : route.operation().path("parameters")) {
            if (parameter.path("required").asBoolean(false)) {
                String name = parameter.get("name").asString();
                String example = exampleOf(parameter, name).asString();
                path = path.contains("{" + name + "}")
                        ? path.replace("{" + name + "}", example)
                        : path + name + "=" + example + "&";
            }
        }
        JsonNode content = route.operation().at("/requestBody/content");
        if (content.isMissingNode()) {
            return api.send(route.method(), path, null);
        }
        String type = Stream.concat(Stream.of("application/json", "text/csv"), content.propertyNames().stream())
                .filter(content::has)
                .findFirst()
                .orElseThrow();
        JsonNode example = exampleOf(content.get(type), "the body");
        return api.with("Content-Type", type)
                .send(route.method(), path, example.isString() ? example.asString() : example);
    }

    private JsonNode exampleOf(JsonNode holder, String what) {
        JsonNode schema = holder.path("schema");
        JsonNode resolved =
                schema.has("$ref") ? document.at(schema.get("$ref").asString().substring(1)) : schema;
        return Stream.concat(
                        holder.path("examples").findValues("value").stream(),
                        Stream.of(holder.path("example"), resolved.path("example")))
                .filter(example -> !example.isMissingNode())
                .findFirst()
                .orElseThrow(() -> new AssertionError(what + " has no example"));
    }

    private List<Route> routes() {
        return document.get("paths")
                .propertyStream()
                .flatMap(path -> path.getValue()
                        .propertyStream()
                        .map(method ->
                                new Route(method.getKey().toUpperCase(Locale.ROOT), path.getKey(), method.getValue())))
                .toList();
    }
}
