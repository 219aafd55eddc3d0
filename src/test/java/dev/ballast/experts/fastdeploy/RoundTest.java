package dev.ballast.experts.fastdeploy;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class RoundTest {
    private static Round.Step see(Round round, int seconds, EngineStatus status) {
        return round.next(new Round.Sighting(Instant.ofEpochSecond(seconds), status, List.of(), List.of(), true, true));
    }

    @Property(seed = "5", tries = 300)
    void triggersOnceAndSucceedsOnlyAfterItsOwnDone(@ForAll List<EngineStatus> statuses) {
        Round round = Round.begin(Instant.EPOCH);
        int triggers = 0;
        for (EngineStatus status : statuses) {
            Round.Step step = see(round, 0, status);
            triggers += step.move() == Round.Move.SEND_TRIGGER ? 1 : 0;
            assertThat(triggers).isLessThan(2);
            if (step.move() == Round.Move.SUCCEED) {
                assertThat(triggers).isOne();
                assertThat(status).isEqualTo(EngineStatus.DONE);
            }
            if (step.move() == Round.Move.SUCCEED || step.move() == Round.Move.FAIL) {
                return;
            }
            round = step.round();
        }
    }

    @Test
    void aTriggerThatWasCommittedButNeverSentFailsAfterAFewLooks() {
        Round.Step step = see(Round.begin(Instant.EPOCH), 0, EngineStatus.FREE);
        for (int second = 1; second <= 6; second++) {
            assertThat(step.move()).isNotEqualTo(Round.Move.FAIL);
            step = see(step.round(), second, EngineStatus.FREE);
        }

        assertThat(step.move()).isEqualTo(Round.Move.FAIL);
        assertThat(step.round().complaint()).contains("stayed FREE");
    }

    @Test
    void aRoundThatEndedUnwatchedSaysThatItsOutcomeIsUnknown() {
        Round staging = new Round(Round.Stage.STAGING, 0, null, Instant.EPOCH);

        assertThat(see(staging, 90, EngineStatus.FREE).round().complaint()).contains("may have switched");
    }
}
