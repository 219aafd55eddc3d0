package dev.ballast.experts.rules.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.delivery.ranks.TwoPhaseCommit;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.MemoryJob;
import dev.ballast.experts.rules.loads.LoadIngestion;
import dev.ballast.experts.rules.loads.LoadReport;
import dev.ballast.experts.rules.loads.Windows;
import dev.ballast.experts.rules.rearrangement.Cause;
import dev.ballast.experts.rules.rearrangement.OperatorCommands;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What happens between the reading of a job and the adoption of its plan. */
class TriggerTest {
    private static final long[][] LOADS = {{900, 700, 100, 50}};
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private final MemoryJob stored = new MemoryJob(
            MemoryJob.settings(Map.of("layers", 1, "experts", 4, "ranks", 2, "slots", 4)), new TwoPhaseCommit());

    private PlanTask automaticPlan() {
        stored.run(job -> LoadIngestion.report(job, LoadReport.summed(LOADS)));
        stored.pass(Duration.ZERO);
        return stored.takePlans().get(0);
    }

    @Test
    void reportsThatComeDuringThePlanningGoIntoTheNextWindow() {
        Consumer<ExpertJob> adopt = stored.plan(automaticPlan());
        stored.run(job -> LoadIngestion.report(job, LoadReport.summed(new long[][] {{1, 2, 3, 4}})));
        stored.run(adopt);

        ExpertJob job = stored.read();
        assertThat(job.planOf(job.inFlight().orElseThrow()).loads()).isDeepEqualTo(LOADS);
        assertThat(Windows.recent(job)).containsExactly(LOADS, new long[][] {{1, 2, 3, 4}});
        assertThat(Windows.open(job).isReady(job)).isTrue();
    }

    @Test
    void aPlanIsDroppedIfTheJobHasMovedOn() {
        Consumer<ExpertJob> adopt = stored.plan(automaticPlan());
        Trigger manual = Trigger.prepare(stored.read(), TriggerRequest.DEFAULT, Cause.MANUAL);
        stored.change(job -> OperatorCommands.cancel(job, manual.adopt(job, manual.plan())));
        stored.run(job -> LoadIngestion.report(job, LoadReport.summed(LOADS)));
        stored.run(adopt);
        assertThat(stored.lastId()).isOne();
    }

    @Test
    void aPlanThatIsLostIsAskedForAgain() {
        automaticPlan();
        stored.pass(Duration.ofSeconds(10));
        assertThat(stored.takePlans()).hasSize(1);
    }
}
