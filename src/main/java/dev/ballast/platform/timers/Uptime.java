package dev.ballast.platform.timers;

import jakarta.annotation.PostConstruct;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/**
 * A clock that stands still while no replica can reach the database. Replicas leave a pulse there, and a gap between
 * pulses is downtime. Timers run on this clock, so Ballast's own outage expires nobody.
 */
@Component
@DependsOnDatabaseInitialization
class Uptime {
    /** Three sweeps. A replica that is too busy to sweep is too busy for heartbeats, so that counts as well. */
    private static final long OUTAGE_MILLIS = 1_500;

    private final JdbcClient jdbc;
    private final Clock clock;
    private volatile long downtime;
    private volatile long pulsedNanos;

    Uptime(JdbcClient jdbc, Clock clock) {
        this.jdbc = jdbc;
        this.clock = clock;
    }

    /** Leaves a pulse, and returns an uptime that is sure to hold no outage. */
    @PostConstruct
    long pulse() {
        long now = clock.millis();
        jdbc.sql("""
                        update uptime
                        set downtime = downtime + case when seen_at < :outage then :now - seen_at else 0 end,
                            seen_at = case when seen_at > :now then seen_at else :now end
                        """).param("now", now).param("outage", now - OUTAGE_MILLIS).update();
        long total = jdbc.sql("select downtime from uptime").query(Long.class).single();
        downtime = total;
        pulsedNanos = System.nanoTime();
        return now - total;
    }

    Duration sincePulse() {
        return Duration.ofNanos(System.nanoTime() - pulsedNanos);
    }

    /** Runs ahead between an outage and the next pulse, which only makes a timer longer. */
    long after(Duration term) {
        return clock.millis() - downtime + term.toMillis();
    }

    Instant toInstant(long uptime) {
        return Instant.ofEpochMilli(uptime + downtime);
    }
}
