package dev.ballast.job;

import dev.ballast.platform.transactions.Transactions;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.dao.DataAccessException;
import org.springframework.stereotype.Component;
import org.springframework.transaction.TransactionException;

/** Metrics labelled by job. Gauges are read from the database at each scrape, and a deleted job's series go with it. */
@Component
public class JobMeters {
    /** Not "job", which Prometheus gives to the scrape target. */
    public static final String LABEL = "ballast_job";

    private static final Logger LOG = LoggerFactory.getLogger(JobMeters.class);

    private final MeterRegistry registry;
    private final JobRepository jobs;
    private final Transactions transactions;
    private final ObjectProvider<Feature> features;
    private final Map<String, MultiGauge> gauges = new HashMap<>();

    JobMeters(MeterRegistry registry, JobRepository jobs, Transactions transactions, ObjectProvider<Feature> features) {
        this.registry = registry;
        this.jobs = jobs;
        this.transactions = transactions;
        this.features = features;
    }

    /** Adds to a counter of this replica once the present transaction commits. {@code labels} alternate names and values. */
    public void count(String metric, String description, String job, double amount, String... labels) {
        transactions.afterCommit(() -> Counter.builder(metric)
                .description(description)
                .tag(LABEL, job)
                .tags(labels)
                .register(registry)
                .increment(amount));
    }

    public void time(String metric, String description, String job, Duration taken) {
        transactions.afterCommit(() -> Timer.builder(metric)
                .description(description)
                .tag(LABEL, job)
                .register(registry)
                .record(taken));
    }

    synchronized void refresh() {
        Map<String, List<MultiGauge.Row<?>>> rows = new HashMap<>();
        Feature.Gauges collector = (metric, description, job, value, labels) -> {
            gauges.computeIfAbsent(
                    metric,
                    name -> MultiGauge.builder(name).description(description).register(registry));
            rows.computeIfAbsent(metric, name -> new ArrayList<>())
                    .add(MultiGauge.Row.of(Tags.of(labels).and(LABEL, job), value));
        };
        try {
            Set<String> live = transactions.read(() -> {
                features.forEach(feature -> feature.measure(collector));
                return Set.copyOf(jobs.names());
            });
            gauges.forEach((metric, gauge) -> gauge.register(rows.getOrDefault(metric, List.of()), true));
            for (Meter meter : registry.getMeters()) {
                String job = meter.getId().getTag(LABEL);
                if (job != null && !live.contains(job)) {
                    registry.remove(meter);
                }
            }
        } catch (DataAccessException | TransactionException away) {
            LOG.debug("The scrape has the last known gauges, as the database is away", away);
        }
    }
}
