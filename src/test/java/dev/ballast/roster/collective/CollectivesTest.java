package dev.ballast.roster.collective;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.transactions.Transactions;
import dev.ballast.roster.RosterServerTest;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.testing.Api;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;

class CollectivesTest extends RosterServerTest {
    @BeforeEach
    void formTwoWorkersAndAServer() {
        declare("{'maxWorkers': 2, 'servers': 1, 'lease': '0s'}");
        join("a", "b");
        register("s", "{'role': 'SERVER', 'endpoint': 's:1'}").ok();
    }

    private Api.Reply give(String member, String fields) {
        return api.put(roster + "/collectives/c/members/" + member, json("{'generation': 1, " + fields + "}"));
    }

    private CompletableFuture<Api.Reply> await() {
        return api.sendAsync("GET", roster + "/collectives/c?generation=1&wait=10s", null);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SUM | [9223372036854775808,2.5,-1]
            MIN | [1,0.5,-3]
            MAX | [9223372036854775807,2.0,2]
            """)
    void aRetryCountsOnceAndWholeNumbersStayExact(String how, String result) {
        String call = "'operation': 'ALL_REDUCE', 'reduce': '" + how + "', 'value': ";
        give("b", call + "[9223372036854775807, 0.5, -3]").ok();
        assertThat(give("b", call + "[9223372036854775807, 0.5, -3]")
                        .ok()
                        .get("missing")
                        .toString())
                .isEqualTo("[0]");
        CompletableFuture<Api.Reply> waiter = await();
        assertThat(give("a", call + "[1, 2, 2]").ok().get("result").toString()).isEqualTo(result);
        assertThat(waiter.join().ok().get("result").toString()).isEqualTo(result);
    }

    @Test
    void eachGroupGathersInItsOwnRankOrder() {
        assertThat(give("s", "'group': 'SERVER', 'operation': 'ALL_GATHER', 'value': 7")
                        .ok()
                        .get("result")
                        .toString())
                .isEqualTo("[7]");
        give("s", "'group': 'ALL', 'operation': 'ALL_GATHER', 'value': {'k': 'v'}")
                .ok();
        give("b", "'group': 'ALL', 'operation': 'ALL_GATHER'").ok();
        assertThat(give("a", "'group': 'ALL', 'operation': 'ALL_GATHER', 'value': 'x'")
                        .ok()
                        .get("result")
                        .toString())
                .isEqualTo(json("['x',null,{'k':'v'}]"));
        assertThat(give("s", "'operation': 'BARRIER'").refused(422)).contains("no part of the group WORKER");
    }

    @Test
    void aTimeoutNamesTheMissingRanksAndIsFinal() {
        give("a", "'operation': 'BARRIER', 'timeout': '2m'").ok();
        assertThat(concerns()).contains("barrier 'c' waits for rank 1 (b)");
        CompletableFuture<Api.Reply> waiter = await();
        time.pass(Duration.ofMinutes(3));
        assertThat(waiter.join().ok().get("summary").asString()).isEqualTo("barrier 'c' timed out without rank 1 (b)");
        assertThat(give("b", "'operation': 'BARRIER'").ok().get("state").asString())
                .isEqualTo("TIMED_OUT");
    }

    @Test
    void aNewGenerationFencesWhatWasWaiting() {
        give("a", "'operation': 'BARRIER'").ok();
        give("s", "'group': 'SERVER', 'operation': 'BARRIER'").ok();
        CompletableFuture<Api.Reply> waiter = await();
        api.post(roster + "/regroup", json("{'generation': 1}")).ok();
        assertThat(waiter.join().ok().get("state").asString()).isEqualTo("FENCED");
        assertThat(give("b", "'operation': 'BARRIER'").refused(409)).contains("generation 1 is not running");
        assertThat(give("s", "'group': 'SERVER', 'operation': 'BARRIER'")
                        .ok()
                        .get("state")
                        .asString())
                .isEqualTo("DONE");
        time.pass(Duration.ofMinutes(6));
        assertThat(api.get(roster + "/collectives").ok().findValuesAsString("state"))
                .containsExactly("DONE", "FENCED");
    }

    @Test
    void ranksThatDisagreeAreRefused() {
        give("a", "'operation': 'ALL_REDUCE', 'value': [1, 2]").ok();
        assertThat(give("a", "'operation': 'ALL_REDUCE', 'value': [1, 3]").refused(409))
                .contains("another value");
        assertThat(give("b", "'operation': 'ALL_REDUCE', 'value': [1]").refused(409))
                .contains("of 1 number here", "of 2 numbers");
        give("b", "'operation': 'BARRIER'").refused(409);
        give("b", "'operation': 'ALL_REDUCE', 'value': [1, 'x']").refused(422);
        give("b", "'operation': 'ALL_REDUCE', 'value': [1, 1e999]").refused(422);
        give("b", "'operation': 'ALL_GATHER', 'value': '" + "x".repeat(70_000) + "'")
                .refused(413);
        assertThat(give("b", "'operation': 'ALL_REDUCE', 'value': [1, 1]")
                        .ok()
                        .get("result")
                        .toString())
                .isEqualTo("[2,3]");
    }

    @Test
    void onlyEndedCollectivesAreDropped(
            @Autowired CollectiveRepository repository, @Autowired Transactions transactions) {
        give("a", "'operation': 'BARRIER'").ok();
        for (String name : List.of("x", "y", "z")) {
            api.put(
                            roster + "/collectives/" + name + "/members/s",
                            json("{'generation': 1, 'group': 'SERVER', 'operation': 'BARRIER'}"))
                    .ok();
        }
        transactions.run(RosterStore.scope(job), () -> repository.deleteEndedButNewest(job, 2));
        assertThat(api.get(roster + "/collectives").ok().findValuesAsString("name"))
                .containsExactly("z", "y", "c");
    }
}
