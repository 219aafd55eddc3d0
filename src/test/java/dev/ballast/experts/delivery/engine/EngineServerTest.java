package dev.ballast.experts.delivery.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.experts.store.PlanQueue;
import dev.ballast.testing.Api;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The same job with engines, and the calls that they make. */
abstract class EngineServerTest extends ExpertServerTest {
    static final int[] START_ROW = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3};
    static final int[][] START = {START_ROW, START_ROW};

    void declareEngine(Object... more) {
        declare(Stream.concat(Stream.of("delivery", "ENGINE", "trigger", "AUTO"), Stream.of(more))
                        .toArray())
                .ok();
    }

    Api.Reply cycle(String replica, int number, int[][] held, long[][] counts, Object... more) {
        Map<String, Object> body = fields("incarnation", "first", "placement", held, "counts", counts);
        body.putAll(fields(more));
        Api.Reply reply = api.put(path + "/replicas/" + replica + "/cycles/" + number, body);
        time.awaitPlans();
        return reply;
    }

    static int[][] next(Api.Reply answer) {
        return Api.JSON.treeToValue(answer.ok().get("placement"), int[][].class);
    }

    JsonNode replicas() {
        return api.get(path + "/replicas").ok();
    }

    JsonNode replica(String name) {
        return api.get(path + "/replicas/" + name).ok();
    }

    static boolean ownBalancer(Api.Reply answer) {
        return answer.ok().get("shadow").asBoolean();
    }

    static int moves(Api.Reply answer) {
        return answer.ok().get("moves").asInt();
    }

    static String reason(Api.Reply answer) {
        return answer.ok().get("reason").asString();
    }

    /** Takes a replica through its first two cycles, and returns what it then holds. */
    int[][] place(String replica, Object... more) {
        int[][] placed = next(cycle(replica, 1, START, SKEWED, more));
        assertThat(next(cycle(replica, 2, placed, SKEWED, more)))
                .isDeepEqualTo(placed)
                .isNotEqualTo(START);
        return placed;
    }

    /** Makes a call while other plans hold both of the server's turns. */
    static Api.Reply whileBusy(PlanQueue plans, Supplier<Api.Reply> call) {
        return plans.inTurn("other", PlanPriority.NORMAL, () -> plans.inTurn("other", PlanPriority.NORMAL, call));
    }
}
