package dev.ballast.experts.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.experts.delivery.ranks.TwoPhaseCommit;
import dev.ballast.experts.planner.Dispatch;
import java.time.Duration;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What happens between the reading of a job and the adoption of its plan. */
class TriggerTest {
    private static final long[][] LOADS = {{900, 700, 100, 50}};
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private final MemoryJob stored = new MemoryJob(
            new ExpertSettings(
                    1,
                    new TreeSet<>(),
                    4,
                    2,
                    4,
                    1,
                    0,
                    TriggerMode.AUTO,
                    DeliveryMode.RANKS,
                    null,
                    null,
                    1,
                    0.02,
                    MINUTE,
                    MINUTE,
                    MINUTE,
                    MINUTE,
                    200,
                    null,
                    Dispatch.EVEN,
                    null,
                    null,
                    false,
                    null,
                    null,
                    new TreeSet<>(),
                    0),
            new TwoPhaseCommit());

    private PlanTask automaticPlan() {
        stored.run(job -> LoadIngestion.report(job, LoadReport.summed(LOADS)));
        stored.pass(Duration.ZERO);
        return stored.takePlans().get(0);
    }

    @Test
    void reportsThatComeDuringThePlanningGoIntoTheNextWindow() {
        Consumer<ExpertJob> adopt = automaticPlan().plan().get();
        stored.run(job -> LoadIngestion.report(job, LoadReport.summed(new long[][] {{1, 2, 3, 4}})));
        stored.run(adopt);

        ExpertJob job = stored.read();
        assertThat(job.planOf(job.inFlight().orElseThrow()).loads()).isDeepEqualTo(LOADS);
        assertThat(Windows.recent(job)).containsExactly(LOADS, new long[][] {{1, 2, 3, 4}});
        assertThat(Windows.open(job).isReady(job)).isTrue();
    }

    @Test
    void aPlanIsDroppedIfTheJobHasMovedOn() {
        Consumer<ExpertJob> adopt = automaticPlan().plan().get();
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
