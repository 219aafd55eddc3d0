package dev.ballast.platform.timers;

import dev.ballast.platform.store.Store;
import java.time.Duration;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** What the probes say. They answer from memory, so they are quick whatever else is stuck. */
@Configuration(proxyBeanMethods = false)
class Probes {
    /** Every sweep commits a pulse through the pool, as a request's write would. */
    private static final Duration LONGEST_WITHOUT_COMMIT = Duration.ofSeconds(15);

    /** Every wait of a sweep ends long before this, whether the database answers or not. */
    private static final Duration LONGEST_SWEEP = Duration.ofMinutes(5);

    /** Readiness. It replaces Spring's, which takes a connection and only reads. */
    @Bean
    HealthIndicator dbHealthIndicator(Store store, Uptime uptime) {
        return () -> upIf(!store.isAway() && uptime.sincePulse().compareTo(LONGEST_WITHOUT_COMMIT) < 0);
    }

    /** Liveness, which fails only for what a restart would cure. */
    @Bean
    HealthIndicator progressHealthIndicator(Store store, TimerSweeper sweeper) {
        return () -> upIf(!store.needsRestart() && sweeper.sinceSweep().compareTo(LONGEST_SWEEP) < 0);
    }

    private static Health upIf(boolean well) {
        return (well ? Health.up() : Health.down()).build();
    }
}
