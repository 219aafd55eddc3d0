package dev.ballast.platform.waiting;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.admission.HeapBudget;
import dev.ballast.platform.config.Limits;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;
import org.springframework.web.context.request.async.DeferredResult;

class LongPollsTest {
    private static final Duration LONG = Duration.ofMinutes(5);
    private static final Scope SCOPE = new Scope("job", "test");

    private final Wakeups wakeups = new Wakeups(null);
    private final LongPolls polls = new LongPolls(
            wakeups,
            new Limits(DataSize.ofMegabytes(1), LONG, 2, 1, LONG, 1),
            new HeapBudget(1 << 30, false),
            new SimpleMeterRegistry());
    private volatile String state = "waiting";

    @AfterEach
    void stop() {
        polls.stop();
    }

    @Test
    void aWakeUpReachesItsKeyAndTheScopeReachesAll() {
        DeferredResult<String> ann = poll("ann", LONG);
        DeferredResult<String> bob = poll("bob", LONG);
        state = "ready";

        wakeups.wakeHere(new Topic(SCOPE, "ann"));
        assertThat(resultOf(ann)).isEqualTo("ready");
        assertThat(bob.hasResult()).isFalse();

        wakeups.wakeHere(Topic.all(SCOPE));
        assertThat(resultOf(bob)).isEqualTo("ready");
    }

    @Test
    void aCommitDuringTheFirstReadIsNotMissed() {
        Supplier<String> overtaken = () -> {
            String seen = state;
            state = "ready";
            wakeups.wakeHere(Topic.all(SCOPE));
            return seen;
        };

        assertThat(resultOf(polls.await(Topic.all(SCOPE), LONG, overtaken, "ready"::equals)))
                .isEqualTo("ready");
    }

    @Test
    void theDeadlineAndAShutdownSendTheLatestAnswer() {
        assertThat(resultOf(poll("ann", Duration.ofMillis(20)))).isEqualTo("waiting");

        DeferredResult<String> held = poll("ann", LONG);
        state = "still waiting";
        polls.releaseAll();
        assertThat(resultOf(held)).isEqualTo("still waiting");
    }

    @Test
    void pastTheLimitOnlyPollsThatMustWaitAreRefused() {
        DeferredResult<String> first = poll("ann", LONG);
        poll("bob", LONG);

        assertThat(poll("eve", LONG).getResult())
                .isInstanceOfSatisfying(
                        Refusal.class,
                        refusal -> assertThat(refusal.kind().status()).isEqualTo(429));
        state = "ready";
        assertThat(poll("eve", LONG).getResult()).isEqualTo("ready");

        wakeups.wakeHere(new Topic(SCOPE, "ann"));
        resultOf(first);
        state = "waiting";
        assertThat(poll("eve", LONG).hasResult()).isFalse();
        assertThatThrownBy(() -> poll("eve", LONG.plusSeconds(1))).hasMessageContaining("5m or less");
    }

    @Test
    void aReadThatFailsEndsThePoll() {
        Error failure = new StackOverflowError();
        Supplier<String> read = () -> {
            if (state.equals("broken")) {
                throw failure;
            }
            return state;
        };
        DeferredResult<String> held = polls.await(Topic.all(SCOPE), LONG, read, "ready"::equals);
        state = "broken";
        wakeups.wakeHere(Topic.all(SCOPE));

        assertThat(resultOf(held)).isSameAs(failure);
    }

    @Test
    void topicsCrossToOtherReplicasAsText() {
        Topic spaced = new Topic(SCOPE, "rank 7");

        assertThat(Wakeups.decode(Wakeups.encode(spaced))).contains(spaced);
        assertThat(Wakeups.decode(Wakeups.encode(Topic.all(SCOPE)))).contains(Topic.all(SCOPE));
        assertThat(Wakeups.decode(Wakeups.encode(new Topic(SCOPE, "k".repeat(9000)))))
                .contains(Topic.all(SCOPE));
        assertThat(Stream.of("hello", "/ / /").map(Wakeups::decode)).allMatch(Optional::isEmpty);
    }

    private DeferredResult<String> poll(String key, Duration wait) {
        return polls.await(new Topic(SCOPE, key), wait, () -> state, "ready"::equals);
    }

    /** Gives up before a waiter would read again unasked. */
    private static Object resultOf(DeferredResult<?> reply) {
        org.awaitility.Awaitility.await()
                .atMost(Duration.ofSeconds(12))
                .pollInterval(Duration.ofMillis(5))
                .until(reply::hasResult);
        return reply.getResult();
    }
}
