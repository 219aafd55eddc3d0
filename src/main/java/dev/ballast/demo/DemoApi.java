package dev.ballast.demo;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;

/** Calls this server as a trainer would. */
final class DemoApi {
    private final RestClient http;

    DemoApi(String base, String token) {
        RestClient.Builder builder = RestClient.builder().baseUrl(base + "/api/v1");
        this.http = (token.isEmpty() ? builder : builder.defaultHeader(HttpHeaders.AUTHORIZATION, "Bearer " + token))
                .build();
    }

    /** Creates a job that says what it is, and returns its path. */
    String job(String name, String story) {
        put("/jobs/" + name, Map.of("description", "Generated: " + story));
        return "/jobs/" + name;
    }

    JsonNode get(String path) {
        return requireNonNull(http.get().uri(path).retrieve().body(JsonNode.class));
    }

    void put(String path, Map<String, ?> body) {
        send(HttpMethod.PUT, path, body);
    }

    /** A PUT whose answer matters. */
    JsonNode ask(String path, Map<String, ?> body) {
        return requireNonNull(http.put()
                .uri(path)
                .contentType(MediaType.APPLICATION_JSON)
                .body(body)
                .retrieve()
                .body(JsonNode.class));
    }

    void post(String path, Object body) {
        send(HttpMethod.POST, path, body);
    }

    private void send(HttpMethod method, String path, Object body) {
        http.method(method)
                .uri(path)
                .contentType(MediaType.APPLICATION_JSON)
                .body(body)
                .retrieve()
                .toBodilessEntity();
    }
}
