package dev.ballast.testing;

import static org.awaitility.Awaitility.await;

import dev.ballast.platform.timers.TimerSweeper;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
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
    private final MeterRegistry meters;

    TestTime(AtomicLong ahead, TimerSweeper sweeper, JdbcClient jdbc, MeterRegistry meters) {
        this.meters = meters;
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
            settle();
            jdbc.sql("update uptime set seen_at = seen_at + ?")
                    .param(up.toMillis())
                    .update();
            ahead.addAndGet(time.toMillis());
            settle();
        }
    }

    /** Returns once the plans that are being made in the background have been taken into their jobs. */
    public void awaitPlans() {
        Gauge pending = meters.get("ballast.experts.plans.pending").gauge();
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(2))
                .atMost(Duration.ofMinutes(1))
                .until(() -> pending.value() == 0);
    }

    private void settle() {
        sweeper.settle();
        awaitPlans();
    }

    @TestConfiguration(proxyBeanMethods = false)
    public static class Beans {
        private final AtomicLong ahead = new AtomicLong();

        @Bean
        @Primary
        Clock testClock() {
            InstantSource source = () -> Instant.ofEpochMilli(System.currentTimeMillis() + ahead.get());
            return source.withZone(ZoneOffset.UTC);
        }

        @Bean
        TestTime testTime(TimerSweeper sweeper, JdbcClient jdbc, MeterRegistry meters) {
            return new TestTime(ahead, sweeper, jdbc, meters);
        }
    }
}
