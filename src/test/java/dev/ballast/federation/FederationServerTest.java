package dev.ballast.federation;

import dev.ballast.testing.ServerTest;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** The calls that the federation's server tests share. */
public abstract class FederationServerTest extends ServerTest {
    protected final String base = "/jobs/" + job + "/federation";

    /** Settings are JSON fields, in single quotes. */
    protected JsonNode declare(String settings) {
        return api.put(base, json(settings)).ok();
    }

    protected static String json(String fields) {
        return "{" + fields.replace('\'', '"') + "}";
    }

    protected void register(String... ids) {
        for (String id : ids) {
            api.put(base + "/clients/" + id, json("'computeCapacity': 10, 'samples': 500"))
                    .ok();
        }
    }

    protected JsonNode strategy(String id) {
        return api.get(base + "/clients/" + id + "/strategy").ok();
    }

    protected String nextState(String id) {
        return strategy(id).get("nextState").asString();
    }

    /** Returns the receipt's outcome. */
    protected String report(String id, int round, double loss) {
        return api.post(base + "/clients/" + id + "/results", Map.of("round", round, "loss", loss, "samples", 100))
                .ok()
                .get("outcome")
                .asString();
    }

    protected void publish(int round) {
        api.put(base + "/rounds/" + round + "/model", Map.of("uri", "models/" + round))
                .ok();
    }

    protected String state() {
        return show().get("state").asString();
    }

    protected JsonNode show() {
        return api.get(base).ok();
    }

    protected JsonNode round(int number) {
        return api.get(base + "/rounds/" + number).ok();
    }

    protected List<String> waitingFor() {
        return show().get("waitingFor").valueStream().map(JsonNode::asString).toList();
    }

    protected String reason(String id) {
        return api.get(base + "/clients/" + id).ok().get("reason").asString();
    }
}
