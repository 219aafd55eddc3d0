package dev.ballast.platform.web;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** An operation of the OpenAPI document, read as Swagger UI reads it. */
public record DocumentedRoute(String method, String path, JsonNode operation) {
    /** What "Try it out" sends. The body is a missing node if there is none. */
    public record Request(String address, JsonNode body) {}

    /** In the order shown. */
    public static List<DocumentedRoute> all(JsonNode document) {
        return document.get("paths")
                .propertyStream()
                .flatMap(path -> path.getValue()
                        .propertyStream()
                        .map(method -> new DocumentedRoute(
                                method.getKey().toUpperCase(Locale.ROOT), path.getKey(), method.getValue())))
                .sorted(Comparator.comparingInt(
                        route -> route.operation().path(ApiTour.ORDER).asInt(0)))
                .toList();
    }

    public String id() {
        return operation.get("operationId").asString();
    }

    /** A request for each numbered example, or the only one. */
    public List<Request> requests() {
        int count = operation.findValues("examples").stream()
                .mapToInt(JsonNode::size)
                .max()
                .orElse(1);
        return IntStream.rangeClosed(1, count).mapToObj(this::request).toList();
    }

    private Request request(int number) {
        String address = path;
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        for (JsonNode parameter : operation.path("parameters")) {
            String name = parameter.get("name").asString();
            JsonNode value = filledIn(parameter, number);
            if (parameter.get("in").asString().equals("path")) {
                address = address.replace("{" + name + "}", value.asString());
            } else if (!value.isMissingNode()) {
                query.add(name + "=" + value.asString());
            }
        }
        // Swagger UI starts with the first of the body's types.
        JsonNode content = operation.at("/requestBody/content");
        return new Request(
                address + query, filledIn(content.valueStream().findFirst().orElse(content), number));
    }

    /** Swagger UI fills in optional fields too, from the first of these that it finds. */
    private static JsonNode filledIn(JsonNode field, int number) {
        return Stream.of("/examples/" + number + "/value", "/example", "/schema/example")
                .map(field::at)
                .filter(value -> !value.isMissingNode())
                .findFirst()
                .orElse(field.at("/schema/default"));
    }

    @Override
    public String toString() {
        return method + " " + path;
    }
}
