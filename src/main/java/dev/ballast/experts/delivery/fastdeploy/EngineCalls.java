package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Words;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** FastDeploy's three endpoints. No command is sent twice, and no call throws: a failure is an {@link Answer} too. */
final class EngineCalls {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final JsonMapper JSON = new JsonMapper();

    private final HttpClient http;
    private final DeploymentSettings deployment;
    private final Credentials credentials;

    /** The engine answered, and said no: the call had no effect. */
    private static final class Rejected extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Rejected(String message) {
            super(message);
        }
    }

    EngineCalls(HttpClient http, DeploymentSettings deployment, Credentials credentials) {
        this.http = http;
        this.deployment = deployment;
        this.credentials = credentials;
    }

    Answer<EngineStatus> status() {
        return call(
                        deployment.coordinator(),
                        "check_redundant",
                        Map.of(),
                        reply -> EngineStatus.parse(reply.required("status").asString()))
                .join();
    }

    Map<String, Answer<EnginePlan>> plans(List<String> addresses) {
        return ask(
                addresses,
                "check_redundant",
                Map.of("check_get_workloads", true),
                data -> new EnginePlan(
                        read(data.required("tokens_per_expert_stats_list"), long[][].class),
                        read(data.required("ep_rank_to_expert_id_list"), int[][].class)));
    }

    /** Counters by tensor-parallel rank, layer and expert. */
    Map<String, Answer<long[][][]>> statistics(List<String> addresses, boolean clear) {
        return ask(
                addresses,
                "get_per_expert_tokens_stats",
                Map.of("clear_stat", clear),
                data -> read(data, long[][][].class));
    }

    /** Each instance's staging, by tensor-parallel rank: 0 unfinished, 1 staged, -1 failed. */
    Map<String, Answer<int[]>> loadResults() {
        return ask(
                deployment.instances(),
                "check_redundant",
                Map.of("action", "check_load_weight_result"),
                data -> read(data, int[].class));
    }

    /** The value is the engine's refusal, or empty for yes. With a fault instead, the round may have started or not. */
    Answer<String> trigger() {
        return command(Map.of("ips", deployment.instances()));
    }

    Answer<String> switchWeights() {
        return command(Map.of("action", "update_weight_from_tensor"));
    }

    static HttpClient newClient() {
        return HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .proxy(HttpClient.Builder.NO_PROXY)
                .build();
    }

    private static <T> T read(JsonNode value, Class<T> type) {
        return requireNonNull(JSON.treeToValue(value, type));
    }

    /** On a new connection, as FastDeploy closes one that has been idle for 2 s, perhaps under the request. */
    private Answer<String> command(Map<String, Object> fields) {
        String address = deployment.coordinator();
        return post(newClient(), address, "rearrange_experts", fields)
                .handle((reply, failure) -> {
                    if (failure == null) {
                        return Answer.of("");
                    }
                    String why = explain(address, failure);
                    return failure.getCause() instanceof Rejected ? Answer.of(why) : Answer.<String>failed(why);
                })
                .join();
    }

    private <T> Map<String, Answer<T>> ask(
            List<String> addresses, String endpoint, Map<String, Object> fields, Function<JsonNode, T> reader) {
        Map<String, CompletableFuture<Answer<T>>> calls = new LinkedHashMap<>();
        addresses.forEach(address ->
                calls.put(address, call(address, endpoint, fields, reply -> reader.apply(reply.required("data")))));
        Map<String, Answer<T>> answers = new LinkedHashMap<>();
        calls.forEach((address, call) -> answers.put(address, call.join()));
        return answers;
    }

    private <T> CompletableFuture<Answer<T>> call(
            String address, String endpoint, Map<String, Object> fields, Function<JsonNode, T> reader) {
        return post(http, address, endpoint, fields)
                // The connection may have been one that was closing. A second clear does no more than the first.
                .exceptionallyCompose(failure -> wasCut(failure)
                        ? post(http, address, endpoint, fields)
                        : CompletableFuture.failedFuture(failure))
                .thenApply(reader)
                .thenApply(Answer::of)
                .exceptionally(failure -> Answer.failed(explain(address, failure)));
    }

    private CompletableFuture<JsonNode> post(
            HttpClient client, String address, String endpoint, Map<String, Object> fields) {
        Map<String, Object> body = new HashMap<>(fields);
        body.put("user", credentials.user());
        body.put("passwd", credentials.secret());
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://" + address + "/" + endpoint))
                .timeout(TIMEOUT)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofByteArray(JSON.writeValueAsBytes(body)))
                .build();
        return client.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray())
                // The request's own timeout ends with the headers.
                .orTimeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                .thenApply(EngineCalls::accepted);
    }

    private static boolean wasCut(Throwable failure) {
        return failure.getCause() instanceof IOException cause && !(cause instanceof HttpTimeoutException);
    }

    private static JsonNode accepted(HttpResponse<byte[]> response) {
        JsonNode reply = JSON.readTree(response.body());
        if (response.statusCode() != 200 || reply.path("code").asInt(0) != 0) {
            throw new Rejected("answered %d: %s"
                    .formatted(response.statusCode(), reply.path("msg").asString("no message")));
        }
        return reply;
    }

    private String explain(String address, Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException ? requireNonNullElse(failure.getCause(), failure) : failure;
        if (cause instanceof Rejected) {
            return address + " " + Words.excerpt(credentials.hideIn(String.valueOf(cause.getMessage())));
        }
        if (cause instanceof TimeoutException || cause instanceof HttpTimeoutException) {
            return address + " did not answer within " + Durations.format(TIMEOUT);
        }
        return address + (cause instanceof IOException ? " cannot be reached" : " did not answer as FastDeploy does");
    }
}
