package dev.ballast.experts.delivery.fastdeploy;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class ReloadProgressTest {
    private static ReloadProgress.Step see(ReloadProgress round, int seconds, EngineStatus status) {
        Instant at = Instant.ofEpochSecond(seconds);
        return round.stage() == ReloadProgress.Stage.AWAITING_FREE
                ? round.beforeTrigger(at, status, List.of(), List.of())
                : round.next(new ReloadProgress.Observation(
                        at, status, List.of(), List.of(), ReloadProgress.PlanFile.FROM_ROUND, false, false, false));
    }

    @Property(seed = "5", tries = 300)
    void triggersOnceAndSucceedsOnlyAfterItsOwnDone(@ForAll List<EngineStatus> statuses) {
        ReloadProgress round = ReloadProgress.begin(Instant.EPOCH);
        int triggers = 0;
        for (EngineStatus status : statuses) {
            ReloadProgress.Step step = see(round, 0, status);
            triggers += step.action() == ReloadProgress.Action.SEND_TRIGGER ? 1 : 0;
            assertThat(triggers).isLessThan(2);
            if (step.action() == ReloadProgress.Action.SUCCEED) {
                assertThat(triggers).isOne();
                assertThat(status).isEqualTo(EngineStatus.DONE);
            }
            if (step.action() == ReloadProgress.Action.SUCCEED || step.action() == ReloadProgress.Action.FAIL) {
                return;
            }
            round = step.progress();
        }
    }

    @Test
    void aTriggerThatWasCommittedButNeverSentFailsAfterAFewLooks() {
        ReloadProgress.Step step = see(ReloadProgress.begin(Instant.EPOCH), 0, EngineStatus.FREE);
        for (int second = 1; second <= 6; second++) {
            assertThat(step.action()).isNotEqualTo(ReloadProgress.Action.FAIL);
            step = see(step.progress(), second, EngineStatus.FREE);
        }

        assertThat(step.action()).isEqualTo(ReloadProgress.Action.FAIL);
        assertThat(step.progress().complaint()).contains("stayed FREE");
    }

    @Test
    void aRoundThatEndedUnwatchedIsJudgedByItsCounters() {
        ReloadProgress staging = new ReloadProgress(ReloadProgress.Stage.STAGING, 0, null, Instant.EPOCH);

        ReloadProgress copying = see(staging, 90, EngineStatus.FREE).progress();

        assertThat(copying.stage()).isEqualTo(ReloadProgress.Stage.COPYING);
        assertThat(see(copying, 391, EngineStatus.FREE).progress().complaint()).contains("no switch was seen");
    }
}
