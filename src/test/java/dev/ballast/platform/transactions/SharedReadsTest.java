package dev.ballast.platform.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SharedReadsTest {
    private final AtomicInteger started = new AtomicInteger();
    private final Semaphore finish = new Semaphore(0);
    private final SharedReads<String, Integer> reads = new SharedReads<>(key -> {
        int number = started.incrementAndGet();
        if (key.equals("slow")) {
            finish.acquireUninterruptibly();
        }
        if (key.equals("broken")) {
            throw new IllegalStateException("read " + number + " failed");
        }
        return number;
    });

    @Test
    void thoseWhoAskDuringAReadShareTheNextOne() throws Exception {
        FutureTask<Integer> first = askAndBlock();
        List<FutureTask<Integer>> later =
                Stream.generate(this::askAndBlock).limit(5).toList();

        finish.release(2);

        assertThat(first.get()).isEqualTo(1);
        for (FutureTask<Integer> caller : later) {
            assertThat(caller.get()).isEqualTo(2);
        }
        assertThat(reads.read("quick")).isEqualTo(3);
    }

    @Test
    void anotherQuestionDoesNotWait() {
        askAndBlock();

        assertThat(reads.read("quick")).isEqualTo(2);
        finish.release();
    }

    @Test
    void aFailureIsThrownAsItIsAndNotKept() {
        assertThatThrownBy(() -> reads.read("broken"))
                .isInstanceOf(IllegalStateException.class)
                .hasMessage("read 1 failed");
        assertThatThrownBy(() -> reads.read("broken")).hasMessage("read 2 failed");
    }

    private FutureTask<Integer> askAndBlock() {
        FutureTask<Integer> caller = new FutureTask<>(() -> reads.read("slow"));
        Thread thread = new Thread(caller);
        thread.start();
        await().until(() -> thread.getState() == Thread.State.WAITING);
        return caller;
    }
}
