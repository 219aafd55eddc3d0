package dev.ballast.proof;

import dev.ballast.testing.Api;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import tools.jackson.databind.JsonNode;

/** Calls the replicas as a careful trainer would: any of them, and again until one answers. */
final class Client {
    private static final Duration PATIENCE = Duration.ofMinutes(15);

    private final List<Api> replicas;
    private final History history;

    Client(List<Api> replicas, History history) {
        this.replicas = replicas;
        this.history = history;
    }

    Client withKey(Object key) {
        return new Client(
                replicas.stream()
                        .map(api -> api.with("Idempotency-Key", key.toString()))
                        .toList(),
                history);
    }

    JsonNode get(String path) {
        return send("GET", path, null).ok();
    }

    JsonNode put(String path, Object body) {
        return send("PUT", path, body).ok();
    }

    JsonNode post(String path, Object body) {
        return send("POST", path, body).ok();
    }

    /** The items of all pages. */
    List<JsonNode> list(String path) {
        List<JsonNode> items = new ArrayList<>();
        for (String cursor = ""; ; ) {
            JsonNode page = get(path + "?limit=1000" + cursor);
            page.get("items").forEach(items::add);
            if (!page.hasNonNull("next")) {
                return items;
            }
            cursor = "&cursor=" + page.get("next").asString();
        }
    }

    Api.Reply send(String method, String path, Object body) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        for (int pause = 20; System.nanoTime() < deadline; pause = Math.min(2 * pause, 1000)) {
            Optional<Api.Reply> reply = attempt(method, path, body);
            if (reply.isPresent()) {
                return reply.get();
            }
            Traffic.pause(pause);
        }
        throw new AssertionError("no replica answered " + method + " " + path);
    }

    /** Empty when the outcome is unknown. */
    Optional<Api.Reply> attempt(String method, String path, Object body) {
        try {
            Api.Reply reply = replicas.get(ThreadLocalRandom.current().nextInt(replicas.size()))
                    .send(method, path, body);
            if (reply.status() != 503) {
                return Optional.of(reply);
            }
            if (reply.headers().firstValue("Retry-After").isEmpty()) {
                history.add(new Fact.Surprise(method + " " + path + " got a 503 without Retry-After"));
            }
        } catch (UncheckedIOException cut) {
            if (cut.getCause() instanceof java.net.ConnectException) {
                return Optional.empty();
            }
        }
        history.add(new Fact.Cut(method + " " + path));
        return Optional.empty();
    }
}
