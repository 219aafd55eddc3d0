package dev.ballast.experts.store;

import static dev.ballast.experts.rules.planning.PlanPriority.FORCED;
import static dev.ballast.experts.rules.planning.PlanPriority.NORMAL;
import static dev.ballast.experts.rules.planning.PlanPriority.SHADOW;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.experts.rules.planning.PlanPriority;
import dev.ballast.platform.Refusal;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One thread, which a long plan holds until the test lets it go, and room for 100 bytes of waiting plans. */
class PlanQueueTest {
    private static final Duration LONG = Duration.ofMinutes(1);

    private final PlanQueue queue = new PlanQueue(1, 100, new SimpleMeterRegistry());
    private final CompletableFuture<Void> release = new CompletableFuture<>();
    private final List<String> submitted = new CopyOnWriteArrayList<>();
    private final List<String> made = new CopyOnWriteArrayList<>();
    private final List<String> refused = new CopyOnWriteArrayList<>();
    private final Set<String> gone = ConcurrentHashMap.newKeySet();

    @BeforeEach
    void occupyTheThread() {
        submit("z0", NORMAL, 0, release::join);
    }

    @AfterEach
    void stop() {
        release.complete(null);
        queue.stop();
    }

    @Test
    void jobsTakeTurnsAndShadowsComeLast() {
        submit("s1", SHADOW, 1);
        List.of("a1", "a2", "a3", "b1", "b2", "c1").forEach(name -> submit(name, NORMAL, 1));
        drain();
        assertThat(made).containsExactly("a1", "b1", "c1", "a2", "b2", "a3", "s1");
    }

    @Test
    void aForcedPlanWaitsForNoOther() {
        submit("a1", NORMAL, 1);
        assertThat(queue.inTurn("b", FORCED, () -> "planned")).isEqualTo("planned");
        assertThat(made).isEmpty();
    }

    @Test
    void aNewerPlanTakesThePlaceOfAWaitingOne() {
        submit("a1", NORMAL, 60);
        submit("a2", NORMAL, 1);
        submit("a1", NORMAL, 60, () -> made.add("newer"));
        drain();
        assertThat(made).containsExactly("newer", "a2");
        assertThat(refused).isEmpty();
    }

    @Test
    void onlyAMoreUrgentPlanFollowsOneThatIsBeingMade() {
        submit("z0", NORMAL, 1, () -> made.add("repeat"));
        submit("z0", FORCED, 1, () -> made.add("forced"));
        drain();
        assertThat(made).containsExactly("forced");
    }

    @Test
    void theJobThatHoldsMostLosesItsLeastUrgentPlanAndIsTold() {
        submit("a1", SHADOW, 30);
        submit("a2", NORMAL, 30);
        submit("a3", NORMAL, 30);
        submit("b1", SHADOW, 30);
        submit("c1", NORMAL, 30);
        drain();
        assertThat(made).containsExactly("a2", "c1", "b1");
        assertThat(refused).containsExactly("a1 TOO_MANY", "a3 TOO_MANY");
    }

    @Test
    void aPlanWhoseOwnerHasGoneIsDroppedAndFreesItsRoom() {
        submit("a1", NORMAL, 90);
        gone.add("a1");
        queue.dropUnwanted();
        assertThat(queue.done("a", "a1")).isDone();
        submit("b1", NORMAL, 90);
        submit("b2", NORMAL, 1);
        gone.add("b2");
        drain();
        assertThat(made).containsExactly("b1");
        assertThat(refused).isEmpty();
    }

    @Test
    void anOwnerHearsOfARefusalAndOfAFault() {
        Runnable refusing = () -> {
            throw Refusal.invalid("too few slots");
        };
        submit("a1", NORMAL, 1, refusing);
        submit("a2", NORMAL, 1, () -> {
            throw new IllegalStateException("a fault that this test asks for");
        });
        drain();
        assertThat(refused).containsExactly("a1 INVALID", "a2 UNAVAILABLE");
        assertThatThrownBy(() -> queue.inTurn("a", NORMAL, () -> {
                    refusing.run();
                    return 0;
                }))
                .hasMessage("too few slots");
    }

    private void submit(String name, PlanPriority priority, long bytes) {
        submit(name, priority, bytes, () -> made.add(name));
    }

    /** A plan's job is the first letter of its name. */
    private void submit(String name, PlanPriority priority, long bytes, Runnable work) {
        submitted.add(name);
        queue.submit(new QueuedPlan(
                new QueuedPlan.Subject(name.substring(0, 1), name),
                priority,
                bytes,
                () -> !gone.contains(name),
                work,
                refusal -> refused.add(name + " " + refusal.kind())));
    }

    private void drain() {
        release.complete(null);
        assertThat(submitted).allMatch(name -> queue.await(name.substring(0, 1), name, LONG));
    }
}
