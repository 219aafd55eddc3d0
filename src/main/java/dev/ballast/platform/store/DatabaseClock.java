package dev.ballast.platform.store;

import jakarta.annotation.PostConstruct;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** The database's time, so that all replicas agree on it. It is the local time plus an offset sampled now and then. */
@Component
class DatabaseClock extends Clock {
    private static final Logger LOG = LoggerFactory.getLogger(DatabaseClock.class);

    private final JdbcClient jdbc;
    private final Database database;
    private volatile long offsetMillis;

    DatabaseClock(JdbcClient jdbc, Database database) {
        this.jdbc = jdbc;
        this.database = database;
    }

    @PostConstruct
    @Scheduled(fixedDelayString = "30s")
    void synchronize() {
        if (database == Database.H2) {
            return;
        }
        try {
            long before = System.currentTimeMillis();
            long theirs = jdbc.sql("select (extract(epoch from clock_timestamp()) * 1000)::bigint")
                    .query(Long.class)
                    .single();
            long after = System.currentTimeMillis();
            // A slow answer says little about the offset, unless the present one lies outside what it allows.
            offsetMillis = Math.max(theirs - after, Math.min(offsetMillis, theirs - before));
        } catch (DataAccessException away) {
            LOG.debug("Kept the last clock offset, as the database is away", away);
        }
    }

    @Override
    public Instant instant() {
        return Instant.ofEpochMilli(System.currentTimeMillis() + offsetMillis);
    }

    @Override
    public ZoneId getZone() {
        return ZoneOffset.UTC;
    }

    @Override
    public Clock withZone(ZoneId zone) {
        return Clock.offset(Clock.system(zone), Duration.ofMillis(offsetMillis));
    }
}
