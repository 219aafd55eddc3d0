package dev.ballast.experts;

import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** A job of 2 layers x 8 experts on 4 ranks of 3 slots, and the calls that its tests share. All loads are made up. */
public abstract class ExpertServerTest extends ServerTest {
    protected static final long[][] SKEWED = {
        {9000, 7000, 1000, 500, 400, 300, 200, 100}, {100, 200, 300, 400, 500, 1000, 7000, 9000}
    };
    protected static final long[][] SHIFTED = {SKEWED[1], SKEWED[0]};

    protected final String path = "/jobs/" + job + "/experts";

    protected static Map<String, Object> fields(Object... namesAndValues) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int at = 0; at < namesAndValues.length; at += 2) {
            fields.put((String) namesAndValues[at], namesAndValues[at + 1]);
        }
        return fields;
    }

    protected Api.Reply declare(Object... changes) {
        Map<String, Object> body = fields("layers", 2, "experts", 8, "ranks", 4, "slots", 12, "trigger", "MANUAL");
        body.putAll(fields(changes));
        return api.put(path, body);
    }

    protected Api.Reply report(Object counts, Object... more) {
        Map<String, Object> body = fields(more);
        body.put("counts", counts);
        Api.Reply reply = api.post(path + "/loads", body);
        time.awaitPlans();
        return reply;
    }

    protected Api.Reply trigger(Object... request) {
        return api.post(path + "/rearrangements", fields(request));
    }

    /** Reports the loads, triggers, and returns the rearrangement's id. */
    protected long rearrange(long[][] loads, Object... request) {
        report(loads).ok();
        return trigger(request).ok().get("id").asLong();
    }

    protected Api.Reply act(long id, String action) {
        return api.post(path + "/rearrangements/" + id + "/" + action, null);
    }

    protected Api.Reply ack(long id, int rank, String phase, Object... more) {
        Map<String, Object> body = fields(more);
        body.putAll(fields("rank", rank, "phase", phase));
        return api.post(path + "/rearrangements/" + id + "/acks", body);
    }

    protected void ackAll(long id, String phase, int... ranks) {
        Arrays.stream(ranks).forEach(rank -> ack(id, rank, phase).ok());
    }

    protected JsonNode change(long id) {
        return api.get(path + "/rearrangements/" + id).ok();
    }

    protected String state(long id) {
        return change(id).get("state").asString();
    }

    protected List<String> states() {
        return api.get(path + "/rearrangements")
                .ok()
                .get("items")
                .valueStream()
                .map(item -> item.get("state").asString())
                .toList();
    }

    protected JsonNode instruction(int rank) {
        return api.get(path + "/ranks/" + rank + "/instruction").ok();
    }

    protected String action(int rank) {
        return instruction(rank).get("action").asString();
    }

    protected int[][] live() {
        return Api.JSON.treeToValue(api.get(path + "/placement").ok().get("placement"), int[][].class);
    }

    protected long[][] sums() {
        return Api.JSON.treeToValue(api.get(path + "/loads").ok().get("counts"), long[][].class);
    }

    protected String concerns() {
        return api.get("/jobs/" + job).ok().at("/features/0/concerns").toString();
    }
}
