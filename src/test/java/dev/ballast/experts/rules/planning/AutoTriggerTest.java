package dev.ballast.experts.rules.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.ExpertServerTest;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AutoTriggerTest extends ExpertServerTest {
    private void declareAuto(Object... more) {
        declare(Stream.concat(Stream.of("trigger", "AUTO", "delivery", "IMMEDIATE"), Stream.of(more))
                        .toArray())
                .ok();
    }

    private List<String> statesAfter(Duration wait) {
        time.pass(wait);
        time.pass(Duration.ZERO);
        return states();
    }

    @Test
    void waitsForEnoughTokensAndThenForTheCoolDown() {
        declareAuto("minTokens", 30_000);

        report(SKEWED).ok();
        assertThat(statesAfter(Duration.ofHours(1))).isEmpty();
        report(SKEWED).ok();
        assertThat(statesAfter(Duration.ZERO)).containsExactly("DONE");

        IntStream.range(0, 2).forEach(each -> report(SHIFTED).ok());
        assertThat(statesAfter(Duration.ofMinutes(3))).hasSize(1);
        assertThat(statesAfter(Duration.ofMinutes(2))).hasSize(2);
    }

    @Test
    void aSilentRankHoldsItBackOnlyUntilTheDeadline() {
        declareAuto();
        IntStream.of(0, 1, 3).forEach(rank -> report(SKEWED, "rank", rank).ok());

        assertThat(statesAfter(Duration.ofMinutes(1))).isEmpty();
        assertThat(statesAfter(Duration.ofMinutes(1))).containsExactly("DONE");
        assertThat(events()).anyMatch(event -> event.contains("without rank 2, silent for 2m"));
    }

    @Test
    void aSmallGainIsSkippedWithTheReason() {
        declareAuto("minGain", 0.9);
        report(SKEWED).ok();

        assertThat(statesAfter(Duration.ZERO)).containsExactly("SKIPPED");
        assertThat(events().get(0)).contains("minGain is 0.9");
    }

    @Test
    void anOperatorPausesAndResumesIt() {
        declareAuto();
        api.post(path + "/pause", null).ok();
        report(SKEWED).ok();
        assertThat(statesAfter(Duration.ofHours(1))).isEmpty();

        api.post(path + "/resume", null).ok();

        assertThat(statesAfter(Duration.ZERO)).containsExactly("DONE");
    }
}
