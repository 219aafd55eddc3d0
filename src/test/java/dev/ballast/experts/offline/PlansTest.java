package dev.ballast.experts.offline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.formats.placements.PlacementFile;
import dev.ballast.platform.Refusal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

class PlansTest {
    private final Semaphore started = new Semaphore(0);
    private final CompletableFuture<Void> mayFinish = new CompletableFuture<>();

    /** Room for one plan, which stays in the making until the test lets it go. */
    private final Plans plans = new Plans(1) {
        @Override
        OfflinePlan make(LoadTrace loads, PlacementFile from, PlanOptions options) {
            started.release();
            mayFinish.join();
            return super.make(loads, from, options);
        }
    };

    private OfflinePlan ask(long count, int slots) {
        return plans.planShared(
                LoadTrace.of(List.<long[][]>of(new long[][] {{count, 1}})), null, PlanOptions.of(2, slots));
    }

    @Test
    void equalQuestionsShareOnePlanWhileOthersAreToldToWait() throws Exception {
        FutureTask<OfflinePlan> first = new FutureTask<>(() -> ask(5, 2));
        FutureTask<OfflinePlan> equal = new FutureTask<>(() -> ask(5, 2));
        new Thread(first).start();
        started.acquire();
        Thread sharer = new Thread(equal);
        sharer.start();
        await().until(() -> sharer.getState() == Thread.State.WAITING);

        try {
            assertThatThrownBy(() -> ask(6, 2))
                    .isInstanceOfSatisfying(
                            Refusal.class,
                            refusal -> assertThat(refusal.kind().status()).isEqualTo(429));
            assertThatThrownBy(() -> plans.plan(new byte[0], null, PlanOptions.of(2, 2)))
                    .hasMessageContaining("ballast.plans.at-once");
        } finally {
            mayFinish.complete(null);
        }
        assertThat(equal.get()).isSameAs(first.get());
    }

    @Test
    void aRefusalFreesItsPlace() {
        mayFinish.complete(null);
        assertThatThrownBy(() -> ask(5, 3)).isInstanceOf(Refusal.class).hasMessageContaining("do not divide");
        assertThat(ask(5, 4).report().balance()).isEqualTo(1);
    }
}
