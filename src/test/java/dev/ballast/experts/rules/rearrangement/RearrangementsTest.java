package dev.ballast.experts.rules.rearrangement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import dev.ballast.experts.planner.Placements;
import dev.ballast.testing.Api;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class RearrangementsTest extends ExpertServerTest {
    @Test
    void skippedTriggersAndDryRunsDoNotPushOutRealHistory() {
        declare("delivery", "IMMEDIATE", "history", 3).ok();
        long first = rearrange(SKEWED);
        rearrange(SHIFTED, "mode", "REPLAN");
        for (int each = 0; each < 4; each++) {
            trigger().ok();
        }
        report(SKEWED).ok();
        for (int each = 0; each < 4; each++) {
            trigger("dryRun", true, "mode", "REPLAN").ok();
        }
        assertThat(states())
                .containsExactly("PROPOSED", "PROPOSED", "PROPOSED", "SKIPPED", "SKIPPED", "SKIPPED", "DONE", "DONE");
        act(first, "rollback").ok();
    }

    @Test
    void aKeyIsRefusedForAnotherBody() {
        declare().ok();
        Api keyed = api.with("Idempotency-Key", "once");
        keyed.post(path + "/rearrangements", fields("maxMoves", 1)).ok();
        assertThat(keyed.post(path + "/rearrangements", fields("maxMoves", 2)).refused(409))
                .contains("another body");
    }

    @Test
    void acknowledgingAProposalSaysToApplyIt() {
        declare().ok();

        assertThat(ack(rearrange(SKEWED, "dryRun", true), 0, "STAGED").refused(409))
                .endsWith("apply it first");
    }

    @Test
    void aDryRunLeavesEverythingUntilItIsApplied() {
        declare("delivery", "IMMEDIATE", "expertBytes", 1000).ok();
        int[][] first = live();

        long id = rearrange(SKEWED, "dryRun", true);

        JsonNode proposal = change(id);
        assertThat(state(id)).isEqualTo("PROPOSED");
        assertThat(proposal.get("balanceAfter").asDouble())
                .isGreaterThan(proposal.get("balanceBefore").asDouble());
        assertThat(live()).isDeepEqualTo(first);
        assertThat(sums()).isDeepEqualTo(SKEWED);

        act(id, "apply").ok();
        act(id, "apply").ok();

        assertThat(change(id).get("transitions").findValuesAsString("state"))
                .containsExactly("PROPOSED", "STAGING", "SWITCHING", "DONE");
        assertThat(proposal.get("moves").asInt()).isEqualTo(Placements.moves(first, live(), 3));
        assertThat(proposal.get("bytesToMove").asInt())
                .isEqualTo(1000 * proposal.get("moves").asInt());
        assertThat(sums()).isDeepEqualTo(new long[2][8]);
    }

    @Test
    void aStaleProposalIsRefused() {
        declare("delivery", "IMMEDIATE").ok();
        long stale = rearrange(SKEWED, "dryRun", true);
        trigger().ok();

        assertThat(act(stale, "apply").refused(409)).contains("version 1", "version 2 is live");
    }

    @Test
    void aSkippedTriggerSaysWhy() {
        declare("slots", 8).ok();

        assertThat(trigger().ok().get("reason").asString()).contains("no load has been reported");
        long[] even = {5, 5, 5, 5, 5, 5, 5, 5};
        assertThat(change(rearrange(new long[][] {even, even})).get("reason").asString())
                .isEqualTo("no move pays, at a balance of 1.000");
        assertThat(states()).containsExactly("SKIPPED", "SKIPPED");
    }

    @Test
    void aBudgetBoundsEvenTheFirstPlan() {
        declare("maxMoves", 2).ok();

        assertThat(change(rearrange(SKEWED)).get("moves").asInt()).isBetween(1, 2);
    }

    @Test
    void oneIsInFlightAtATimeAndARetriedTriggerFindsIt() {
        declare().ok();
        report(SKEWED).ok();
        Api retrying = api.with("Idempotency-Key", "once");

        long id = retrying.post(path + "/rearrangements", null).ok().get("id").asLong();

        assertThat(retrying.post(path + "/rearrangements", null).ok().get("id").asLong())
                .isEqualTo(id);
        assertThat(trigger().refused(409)).contains("rearrangement " + id + " is STAGING");
    }

    @Test
    void theLoadsOfACancelledChangeServeTheNextTrigger() {
        declare().ok();
        act(rearrange(SKEWED), "cancel").ok();

        assertThat(trigger().ok().get("state").asString()).isEqualTo("STAGING");
    }

    @Test
    void aRollbackRestoresThePlacementOnce() {
        declare("delivery", "IMMEDIATE").ok();
        int[][] first = live();
        long id = rearrange(SKEWED);

        assertThat(act(id, "cancel").refused(409)).contains("roll it back");
        long back = act(id, "rollback").ok().get("id").asLong();

        assertThat(live()).isDeepEqualTo(first);
        assertThat(act(id, "rollback").ok().get("id").asLong()).isEqualTo(back);
    }

    @Test
    void retentionKeepsWhatMadeTheLivePlacement() {
        declare("delivery", "IMMEDIATE", "history", 2).ok();
        long done = rearrange(SKEWED);

        IntStream.range(0, 5).forEach(each -> trigger().ok());

        assertThat(states()).containsExactly("SKIPPED", "SKIPPED", "DONE");
        JsonNode page = api.get(path + "/rearrangements?limit=2").ok();
        assertThat(api.get(path + "/rearrangements?cursor=" + page.get("next").asString())
                        .ok()
                        .at("/items/0/id")
                        .asLong())
                .isEqualTo(done);
    }

    @Test
    void downloadsAsFastDeploysFile() {
        declare("delivery", "IMMEDIATE").ok();

        JsonNode file =
                api.get(path + "/rearrangements/" + rearrange(SKEWED) + "/file").ok();

        assertThat(file.propertyNames())
                .containsExactly(
                        "update_timestamp",
                        "tokens_per_expert_stats_list",
                        "ep_rank_to_expert_id_list",
                        "expert_id_to_ep_rank_array",
                        "expert_in_rank_num_list",
                        "cost_milliseconds",
                        "meta_file_name");
        assertThat(Api.JSON.treeToValue(file.get("ep_rank_to_expert_id_list"), int[][].class))
                .isDeepEqualTo(live());
        assertThat(Api.JSON.treeToValue(file.get("tokens_per_expert_stats_list"), long[][].class))
                .isDeepEqualTo(SKEWED);
    }

    @Test
    void plansAroundADeadRankAndRefusesToRollBackOntoIt() {
        declare("delivery", "IMMEDIATE").ok();

        JsonNode around = trigger("deadRanks", List.of(1)).ok();

        assertThat(around.get("movesFromDisk").asInt())
                .as("experts 4 and 5 of both layers were on rank 1 alone")
                .isGreaterThanOrEqualTo(4);
        assertThat(Arrays.copyOfRange(live()[0], 3, 6)).containsOnly(-1);
        assertThat(live()[0]).contains(0, 1, 2, 3, 4, 5, 6, 7);
        assertThat(concerns()).contains("dead rank 1");
        assertThat(act(around.get("id").asLong(), "rollback").refused(409)).contains("rank 1, now gone");
        assertThat(trigger("deadRanks", List.of(1, 2)).refused(422)).contains("8 experts");

        rearrange(SKEWED, "deadRanks", List.of());
        assertThat(live()[0]).doesNotContain(-1);
    }

    @Test
    void saysWhenMovesAreForcedBeyondTheBudget() {
        declare().ok();

        JsonNode around = trigger("deadRanks", List.of(1), "maxMoves", 0).ok();

        assertThat(around.get("moves").asInt()).isPositive();
        assertThat(around.get("notes").toString()).contains("budget");
    }

    @Test
    void growsAndShrinks() {
        declare("delivery", "IMMEDIATE").ok();

        rearrange(SKEWED, "ranks", 6);
        assertThat(live()[0]).hasSize(18).doesNotContain(-1);
        report(SKEWED, "rank", 5).ok();
        declare("delivery", "IMMEDIATE").ok();

        long shrink = rearrange(SKEWED, "ranks", 3, "deadRanks", List.of(5));
        assertThat(live()[0]).hasSize(9).contains(0, 1, 2, 3, 4, 5, 6, 7);
        assertThat(act(shrink, "rollback").refused(409)).contains("ranks 3, 4 and 5");
        assertThat(change(rearrange(SHIFTED)).get("cause").asString()).isEqualTo("MANUAL");
    }
}
