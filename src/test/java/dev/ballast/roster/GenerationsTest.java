package dev.ballast.roster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.transactions.Transactions;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.StoredProtocol;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;
import tools.jackson.databind.JsonNode;

class GenerationsTest extends RosterServerTest {
    @Test
    void aWaiterIsWokenByTheLastArrival() {
        declare("{'maxWorkers': 2}");
        join("b");
        CompletableFuture<Api.Reply> waiter = api.sendAsync("GET", roster + "/members/b?wait=10s", null);
        assertThat(member("b").get("summary").asString())
                .isEqualTo("1 of 2 workers have come; waiting for 1 more worker");
        join("a");
        assertThat(waiter.join().ok().get("rank").asInt()).isEqualTo(1);
        assertThat(metrics()).anyMatch(line -> line.matches("ballast_roster_members.*assigned.* 2.0"));
    }

    @Test
    void aHeldHeartbeatBringsNewsOfALoss() {
        declare("{'maxWorkers': 2}");
        join("a", "b");
        CompletableFuture<Api.Reply> held = api.sendAsync(
                "POST", roster + "/members/a/heartbeat?wait=10s", json("{'state': 'ASSIGNED', 'generation': 1}"));
        api.delete(roster + "/members/b").ok();
        assertThat(held.join().ok().get("state").asString()).isEqualTo("WAITING");
    }

    @Test
    void statusNamesTheMissingAndTheSilent() {
        declare("{'maxWorkers': 4, 'expected': ['a', 'b', 'c', 'd'], 'lease': '5m'}");
        register("a", "{'endpoint': 'a:1', 'index': 0}").ok();
        register("c", "{'endpoint': 'c:1', 'index': 2}").ok();
        time.pass(Duration.ofMinutes(4));
        assertThat(concerns()).isEqualTo("waiting 4 min for workers 1 and 3 (not here: b and d)");
        api.post(roster + "/members/a/heartbeat", null).ok();
        time.pass(Duration.ofMinutes(2));
        assertThat(strings(status().get("present"))).containsExactly("a");
        assertThat(strings(status().get("silent"))).containsExactly("c");
        assertThat(status().at("/missing/0/indexes").toString()).isEqualTo("[1,2,3]");
        assertThat(api.get("/jobs/" + job).text()).contains("c went silent");
    }

    @Test
    void workersThatNeverComeNeedAttentionAfterAWhile() {
        declare("{'minWorkers': 1, 'maxWorkers': 2, 'expected': ['a', 'b'], 'lastCall': '0s', 'lease': '0s'}");
        assertThat(concerns()).isEmpty();
        time.pass(Duration.ofMinutes(4));
        assertThat(concerns()).startsWith("waiting 4 min for").endsWith("(not here: a and b)");

        join("a");
        time.pass(Duration.ofMinutes(1));
        assertThat(concerns()).isEqualTo("running without b, who never came");
        join("b");
        time.pass(Duration.ofMinutes(1));
        assertThat(concerns()).isEmpty();
    }

    @Test
    void aSpareThatHasTakenOverSaysSoAndNeedsNoAttention() {
        declare("{'maxWorkers': 2, 'lease': '5m'}");
        join("a", "b", "spare");
        time.pass(Duration.ofMinutes(4));
        List.of("a", "spare")
                .forEach(name -> api.post(roster + "/members/" + name + "/heartbeat", null)
                        .ok());
        time.pass(Duration.ofMinutes(2));

        JsonNode spare = api.get(roster + "/members").ok().at("/items/2");
        assertThat(spare.get("replaces").asString()).isEqualTo("b");
        assertThat(spare.get("assignedAt")).isEqualTo(status().get("since")).isNotEqualTo(spare.get("since"));
        assertThat(events()).contains("Generation 2 formed with 2 workers; spare took the place of b");
        assertThat(concerns()).isEmpty();

        assertThat(api.get("/jobs/" + job).ok().get("outcome").isNull()).isTrue();
        api.post(roster + "/close", Map.of("generation", 2)).ok();
        assertThat(api.get("/jobs/" + job).ok().get("outcome").asString()).isEqualTo("CANCELLED");
    }

    @Test
    void theLastCallIsNotExtendedAndTheMaximumEndsIt() {
        declare("{'minWorkers': 1, 'maxWorkers': 4, 'lastCall': '100s', 'lease': '0s'}");
        join("a");
        time.pass(Duration.ofSeconds(60));
        join("b");
        assertThat(status().get("lastCallEndsAt").isNull()).isFalse();
        assertThat(standing("a")).isEqualTo("WAITING in 0");
        time.pass(Duration.ofSeconds(41));
        assertThat(standing("b")).isEqualTo("ASSIGNED 1 in 1");
        join("early");
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 1");
        join("c");
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
    }

    @Test
    void aSpareTakesThePlaceOfALeaver() {
        declare("{'maxWorkers': 3}");
        join("a", "b", "c", "d");
        assertThat(standing("d")).isEqualTo("SPARE in 1");
        api.delete(roster + "/members/a").ok();
        api.delete(roster + "/members/a").ok();
        assertThat(Stream.of("a", "b", "c", "d").map(this::standing))
                .containsExactly("LEFT in 2", "ASSIGNED 1 in 2", "ASSIGNED 2 in 2", "ASSIGNED 0 in 2");
    }

    @Test
    void aSilentMemberReturnsToItsRankFromAnotherHost() {
        declare("{'maxWorkers': 2}");
        join("a", "b");
        time.outage(Duration.ofHours(1));
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 1");
        time.pass(Duration.ofSeconds(30));
        join("b");
        time.pass(Duration.ofSeconds(31));
        assertThat(member("b").get("summary").asString()).endsWith("waiting for worker 0 (not here: a)");
        register("a", "{'endpoint': 'z:1'}").ok();
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
        assertThat(member("b").at("/env/MASTER_ADDR").asString()).isEqualTo("z");
        assertThat(events()).contains("Generation 1 ended: a went silent");
    }

    @Test
    void aNewIncarnationOpensAGenerationAndFencesTheOld() {
        declare("{'maxWorkers': 1}");
        for (String incarnation : List.of("one", "one", "two", "two")) {
            register("a", "{'endpoint': 'a:1', 'incarnation': '" + incarnation + "'}")
                    .ok();
        }
        assertThat(register("a", "{'endpoint': 'a:1', 'incarnation': 'one'}").refused(409))
                .contains("superseded");
        api.post(roster + "/members/a/heartbeat", json("{'incarnation': 'one'}"))
                .refused(409);
        api.delete(roster + "/members/a?incarnation=one").refused(409);
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
        api.delete(roster + "/members/a?incarnation=two").ok();
        assertThat(register("a", "{'endpoint': 'a:1', 'incarnation': 'two'}").refused(409))
                .contains("new incarnation");
    }

    @Test
    void aRerunWaitsForTheSlowestOfTheRunBefore() {
        declare("{'maxWorkers': 2}");
        join("a", "b", "spare");
        api.delete(roster + "/members/a?finished=true").ok();
        join("a");
        assertThat(standing("b")).isEqualTo("ASSIGNED 1 in 1");
        assertThat(member("a").get("summary").asString()).isEqualTo("generation 1 is finishing; still at work: b");
        api.delete(roster + "/members/b?finished=true").ok();
        assertThat(standing("spare")).isEqualTo("FINISHED in 1");
        join("b");
        assertThat(standing("a")).isEqualTo("ASSIGNED 0 in 2");
    }

    @Test
    void regroupResizeAndCloseEachActOnce() {
        declare("{'maxWorkers': 3}");
        join("a", "b", "c");
        for (int retry = 0; retry < 2; retry++) {
            api.post(roster + "/regroup", json("{'generation': 1}")).ok();
            declare("{'maxWorkers': 2}");
        }
        assertThat(Stream.of("b", "c").map(this::standing)).containsExactly("ASSIGNED 1 in 3", "SPARE in 3");
        api.put(roster, json("{'mode': 'PS', 'maxWorkers': 2}")).refused(409);
        api.post(roster + "/close", json("{'generation': 2}")).refused(409);
        api.post(roster + "/close", json("{'generation': 3}")).ok();
        api.post(roster + "/close", json("{'generation': 3}")).ok();
        assertThat(standing("a")).isEqualTo("FINISHED in 3");
    }

    @Test
    void aJobMadeAgainUnderItsNameStartsEmpty() {
        declare("{'maxWorkers': 1}");
        join("a");
        api.delete("/jobs/" + job).ok();
        declare("{'maxWorkers': 1}");
        join("b");
        assertThat(api.get(roster + "/members").ok().get("items").findValuesAsString("name"))
                .containsExactly("b");
    }

    @Test
    void aHeldHeartbeatRenewsTheLeaseOnlyWhenItArrives() {
        declare("{'maxWorkers': 1, 'lease': '10m'}");
        join("a");
        CompletableFuture<Api.Reply> held = api.sendAsync(
                "POST", roster + "/members/a/heartbeat?wait=2s", json("{'state': 'ASSIGNED', 'generation': 1}"));
        org.awaitility.Awaitility.await()
                .until(() ->
                        api.get("//actuator/prometheus").text().contains("\nballast_waiters 1.0") || held.isDone());
        time.pass(Duration.ofMinutes(9));
        held.join().ok();

        time.pass(Duration.ofMinutes(2));

        assertThat(member("a").get("state").asString()).isEqualTo("SILENT");
    }

    @Test
    void anotherReplicaFollowsThroughTheDatabase(
            @Autowired JdbcTemplate jdbc,
            @Autowired Transactions transactions,
            @Autowired RosterStore store,
            @Autowired StoredProtocol protocol) {
        RosterStore replica = new RosterStore(jdbc, transactions, protocol);
        List<Runnable> steps = List.of(
                () -> declare("{'maxWorkers': 2}"),
                () -> join("a"),
                () -> join("b", "c"),
                () -> api.delete(roster + "/members/a").ok(),
                () -> {
                    api.delete("/jobs/" + job).ok();
                    declare("{'maxWorkers': 9}");
                    join("p", "q", "r", "s", "t", "u");
                });
        for (Runnable step : steps) {
            step.run();
            assertThat(replica.get(job).data()).isEqualTo(store.get(job).data());
        }
    }

    @Test
    void membersThatArriveAtOnceGetDistinctRanks() {
        IntStream.range(0, 40)
                .mapToObj(i -> api.sendAsync(
                        "PUT",
                        roster + "/members/w" + i,
                        json("{'endpoint': 'host:%d', 'roster': {'maxWorkers': 40}}".formatted(i + 1))))
                .toList()
                .forEach(reply -> reply.join().ok());
        assertThat(api.get(roster + "/members").ok().get("items").findValues("rank").stream()
                        .map(JsonNode::asInt))
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.range(0, 40).boxed().toList());
    }
}
