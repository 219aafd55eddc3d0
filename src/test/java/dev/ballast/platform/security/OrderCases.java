package dev.ballast.platform.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A job's token cannot undo an operator's orders. {@link AccessIT} runs these on its server. */
abstract class OrderCases {
    private final Api operator;
    private final Function<String, Api> tokenOf;

    OrderCases(Api operator, Function<String, Api> tokenOf) {
        this.operator = operator;
        this.tokenOf = tokenOf;
    }

    @Test
    void aJobsTokenResumesOnlyTheFederationThatItEndedItself() {
        Api own = tokenOf.apply("held");
        String federation = "/jobs/held/federation";
        own.put(federation, Map.of("clientsPerRound", 1, "rounds", 2)).ok();
        own.post(federation + "/finish", null).ok();
        own.post(federation + "/resume", "{}").ok();

        for (String order : List.of("/pause", "/finish")) {
            operator.post(federation + order, null).ok();
            own.post(federation + "/resume", "{}").refused(403);
            own.post(federation + "/finish", null).ok();
            own.post(federation + "/resume", "{}").refused(403);
            operator.post(federation + "/resume", "{}").ok();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            experts    | {"layers": 1, "experts": 4, "ranks": 2, "slots": 4} | maxMoves        | history
            roster     | {"minWorkers": 1}                                   | maxWorkers      | maxRestartsWithoutProgress
            federation | {"clientsPerRound": 1}                              | rounds          | iterations
            """)
    void aRestartedProgramsDeclarationLeavesWhatAnOperatorHasSet(
            String feature, String shape, String ordered, String free) {
        Api own = tokenOf.apply("set-" + feature);
        String path = "/jobs/set-" + feature + "/" + feature;
        IntFunction<JsonNode> both = value ->
                ((ObjectNode) Api.JSON.readTree(shape)).put(ordered, value).put(free, value);
        Function<Api.Reply, List<Integer>> values = reply -> Stream.of(ordered, free)
                .map(name -> reply.ok()
                        .get(feature.equals("roster") ? "spec" : "settings")
                        .get(name)
                        .asInt())
                .toList();
        own.put(path, both.apply(5)).ok();
        operator.send("PATCH", path, Map.of(ordered, 3)).ok();

        assertThat(values.apply(own.put(path, both.apply(6)))).containsExactly(3, 6);
        assertThat(values.apply(operator.put(path, both.apply(7)))).containsExactly(7, 7);
        assertThat(values.apply(own.put(path, both.apply(8)))).containsExactly(8, 8);
    }

    @Test
    void inAPauseAJobsTokenTriggersOnlyForAChangeOfRanks() {
        Api own = tokenOf.apply("paused");
        String experts = "/jobs/paused/experts";
        own.put(experts, Map.of("layers", 1, "experts", 4, "ranks", 3, "slots", 6, "delivery", "IMMEDIATE"))
                .ok();
        operator.post(experts + "/pause", null).ok();
        own.post(experts + "/loads", "{\"counts\": [[900, 700, 10, 20]]}").ok();

        assertThat(own.post(experts + "/rearrangements", "{}").refused(409)).contains("an operator has paused");
        own.post(experts + "/rearrangements", Map.of("dryRun", true)).ok();
        own.post(experts + "/rearrangements", Map.of("deadRanks", List.of(2))).ok();
    }

    @Test
    void onlyAnOperatorSetsAJobsExpiry() {
        Api own = tokenOf.apply("expiring");
        own.put("/jobs/expiring", Map.of("description", "mine")).ok();
        assertThat(own.put("/jobs/expiring", Map.of("expireAfter", "1s")).refused(403))
                .contains("expireAfter");
        assertThat(operator.put("/jobs/expiring", Map.of("expireAfter", "1ms"))
                        .ok()
                        .get("expireAfter")
                        .asString())
                .isEqualTo("1s");
    }
}
