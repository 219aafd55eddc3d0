package dev.ballast.experts.offline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ballast.experts.formats.Samples;
import dev.ballast.platform.Refusal;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PlansTest {
    private final Plans plans = new Plans(1);

    private OfflinePlan ask(int slots, OfflinePlan.Progress progress) {
        return plans.plan(Samples.text("[[5, 1]]"), null, PlanOptions.of(2, slots), progress);
    }

    @Test
    void aPlanBeyondTheLimitIsToldToWait() {
        List<Throwable> meanwhile = new ArrayList<>();
        ask(2, (done, total) -> meanwhile.add(catchThrowable(() -> ask(2, OfflinePlan.Progress.NONE))));

        assertThat(meanwhile).singleElement().isInstanceOfSatisfying(Refusal.class, refusal -> {
            assertThat(refusal.kind().status()).isEqualTo(429);
            assertThat(refusal).hasMessageContaining("ballast.plans.at-once");
        });
    }

    @Test
    void aRefusedOrAbandonedPlanFreesItsPlace() {
        assertThatThrownBy(() -> ask(3, OfflinePlan.Progress.NONE)).hasMessageContaining("do not divide");
        assertThatThrownBy(() -> ask(2, (done, total) -> {
                    throw new IllegalStateException("gone");
                }))
                .hasMessageContaining("gone");
        assertThat(ask(4, OfflinePlan.Progress.NONE).report().balance()).isEqualTo(1);
    }
}
