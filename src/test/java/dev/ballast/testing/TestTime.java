package dev.ballast.testing;

import dev.ballast.platform.timers.TimerSweeper;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The server's clock in tests: it runs, and a test can make it jump instead of sleeping. */
public final class TestTime {
    private final AtomicLong ahead;
    private final TimerSweeper sweeper;
    private final JdbcClient jdbc;

    TestTime(AtomicLong ahead, TimerSweeper sweeper, JdbcClient jdbc) {
        this.ahead = ahead;
        this.sweeper = sweeper;
        this.jdbc = jdbc;
    }

    /** Time passes with Ballast up. Returns once the handlers of all that fell due have run. */
    public void pass(Duration time) {
        jump(time, time);
    }

    /** Time passes with Ballast down. */
    public void outage(Duration time) {
        jump(time, Duration.ZERO);
    }

    private void jump(Duration time, Duration up) {
        synchronized (sweeper) {
            sweeper.settle();
            jdbc.sql("update uptime set seen_at = seen_at + ?")
                    .param(up.toMillis())
                    .update();
            ahead.addAndGet(time.toMillis());
            sweeper.settle();
        }
    }

    @TestConfiguration(proxyBeanMethods = false)
    static class Beans {
        private final AtomicLong ahead = new AtomicLong();

        @Bean
        @Primary
        Clock testClock() {
            InstantSource source = () -> Instant.ofEpochMilli(System.currentTimeMillis() + ahead.get());
            return source.withZone(ZoneOffset.UTC);
        }

        @Bean
        TestTime testTime(TimerSweeper sweeper, JdbcClient jdbc) {
            return new TestTime(ahead, sweeper, jdbc);
        }
    }
}
