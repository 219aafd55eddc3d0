package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class RegistrationTest extends RosterServerTest {
    private static String worker(int id, String list) {
        return "{'env': {'PADDLE_TRAINER_ID': '%d', 'PADDLE_TRAINER_ENDPOINTS': '%s'}}".formatted(id, list);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'mode': 'COLLECTIVE', 'maxWorkers': 3}",
                "{'maxWorkers': 2, 'servers': 2, 'coordinators': 2}",
                "{'maxWorkers': 2, 'servers': 1, 'heterStages': [1, 2]}"
            })
    void eachEnvironmentResolvesToItsRoleAndRegistersAgain(String body) {
        JsonNode settings = declare(body).get("spec");
        List<String> names = new ArrayList<>();
        Map.of(
                        "WORKER",
                        "maxWorkers",
                        "SERVER",
                        "servers",
                        "HETER_WORKER",
                        "heterWorkers",
                        "COORDINATOR",
                        "coordinators")
                .forEach((role, field) -> {
                    for (int i = 0; i < settings.get(field).asInt(); i++) {
                        names.add(role + i);
                        register(
                                        role + i,
                                        "{'role': '%s', 'endpoint': '%s:%d'}"
                                                .formatted(
                                                        role, i == 1 ? "[2001:db8::1]" : "node", 7000 + names.size()))
                                .ok();
                    }
                });
        List<JsonNode> first = names.stream().map(this::member).toList();
        api.post(roster + "/close", json("{'generation': 1}")).ok();
        first.forEach(member -> api.put(
                        roster + "/members/again-" + member.get("name").asString(), Map.of("env", member.get("env")))
                .ok());
        for (JsonNode member : first) {
            JsonNode resolved = api.post(
                            "/roles/resolve",
                            Map.of("collective", body.contains("COLLECTIVE"), "env", member.get("env")))
                    .ok();
            JsonNode again = member("again-" + member.get("name").asString());
            for (String field : List.of(
                    "role",
                    "index",
                    "rank",
                    "size",
                    "workerNum",
                    "serverNum",
                    "nodeNum",
                    "firstWorker",
                    "stage",
                    "serverEndpoints")) {
                assertThat(resolved.required(field))
                        .as(field)
                        .isEqualTo(member.get(field))
                        .isEqualTo(again.get(field));
            }
        }
    }

    @Test
    void membersThatDisagreeAreRefusedWithTheVariableAndBothValues() {
        declare("{'maxWorkers': 2}");
        register("a", worker(0, "a:1, B:1,")).ok();
        assertThat(register("b", worker(0, "b:1,a:1")).refused(409))
                .contains("PADDLE_TRAINER_ENDPOINTS is 'b:1,a:1' here but 'a:1, B:1,' for member a");
        assertThat(register("b", worker(1, "a:1,b:1,c:1")).refused(409))
                .contains("PADDLE_TRAINER_ENDPOINTS='a:1,b:1,c:1'", "2 workers");
        assertThat(register("b", worker(0, "a:1,b:1")).refused(409)).contains("PADDLE_TRAINER_ID is 0", "member a");
        assertThat(register("b", worker(1, "a:1,b:1").replace("}}", ", 'PADDLE_TRAINERS_NUM': '3'}}"))
                        .refused(422))
                .contains("PADDLE_TRAINERS_NUM='3'");
        assertThat(register("b", "{'env': {}}").refused(422)).contains("PADDLE_TRAINER_ENDPOINTS is not set");
        assertThat(register("b", worker(1, "a:1,b:1")).ok().get("rank").asInt()).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {'endpoint': 'A:1'}                              | 409 | endpoint is A:1, which is the endpoint of member a
            {'endpoint': 'b:1', 'index': 2}                  | 422 | index is 2, which is out of range
            {'endpoint': 'b:1', 'role': 'SERVER'}            | 422 | role is SERVER
            {'endpoint': 'b:1', 'roster': {'maxWorkers': 3}} | 409 | expects COLLECTIVE with 3 workers
            {'endpoint': '$(reboot):1'}                      | 422 | no endpoint
            {'endpoint': 'b:1', 'env': {}}                   | 422 | leave env out
            {}                                               | 422 | both missing
            """)
    void aRefusedMemberLeavesNothingBehind(String body, int status, String detail) {
        declare("{'maxWorkers': 2}");
        register("a", "{'endpoint': 'a:1'}").ok();
        assertThat(register("b", body).refused(status)).contains(detail);
        api.get(roster + "/members/b").refused(404);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{}",
                "{'minWorkers': 3, 'maxWorkers': 2}",
                "{'mode': 'COLLECTIVE', 'maxWorkers': 2, 'servers': 1}",
                "{'maxWorkers': 2, 'servers': 1, 'heterWorkers': 3, 'heterStages': [1, 1]}",
                "{'maxWorkers': 2, 'glooEndpoint': 'ballast:8090'}",
                "{'maxWorkers': 2, 'lease': '5ms'}",
                "{'maxWorkers': 20000}"
            })
    void aRosterThatCannotRunCreatesNoJob(String body) {
        api.put(roster, json(body)).refused(422);
        api.get("/jobs/" + job).refused(404);
    }

    @Test
    void loopbackAmongOtherHostsWarnsEveryMember() {
        declare("{'maxWorkers': 2}");
        register("a", "{'endpoint': '127.0.1.1:1'}").ok();
        assertThat(concerns()).doesNotContain("loopback");
        join("b");
        assertThat(member("b").get("warnings").toString()).contains("127.0.1.1:1 (a)", "POD_IP");
    }

    @Test
    void exportsWaitForTheRoleAndTurnGlooOnForWorkersAlone() {
        declare("{'maxWorkers': 1, 'servers': 1, 'glooEndpoint': 'ballast:8090'}");
        join("w");
        assertThat(api.get(roster + "/members/w/env").refused(409)).contains("waiting for server 0");
        CompletableFuture<Api.Reply> exports = api.sendAsync("GET", roster + "/members/w/env?wait=10s", null);
        JsonNode server = register("s", "{'role': 'SERVER', 'endpoint': 's:1'}").ok();
        assertThat(server.at("/env/PADDLE_WITH_GLOO").asString()).isEqualTo("0");
        assertThat(exports.join().text().lines())
                .contains("export PADDLE_WITH_GLOO='1'", "export SYS_JOB_ID='" + job + "/g1'");
    }
}
