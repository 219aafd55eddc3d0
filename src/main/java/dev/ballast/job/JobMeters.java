package dev.ballast.job;

import dev.ballast.platform.store.StoreFaults;
import dev.ballast.platform.transactions.Transactions;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import jakarta.annotation.PreDestroy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/** Metrics labelled by job. Gauges are read from the database at each scrape, and a deleted job's series go with it. */
@Component
public class JobMeters {
    /** Not "job", which Prometheus gives to the scrape target. */
    public static final String LABEL = "ballast_job";

    private static final Logger LOG = LoggerFactory.getLogger(JobMeters.class);

    /** Half of Prometheus's usual timeout. */
    private static final Duration SCRAPE_PATIENCE = Duration.ofSeconds(5);

    private final MeterRegistry registry;
    private final JobRepository jobs;
    private final Transactions transactions;
    private final ObjectProvider<Feature> features;
    private final Map<String, MultiGauge> gauges = new HashMap<>();
    private final ExecutorService reader = Executors.newSingleThreadExecutor(new CustomizableThreadFactory("gauges-"));

    /** A reading that has not started, which all scrapes until then can share. */
    private @Nullable Future<?> nextReading;

    private long patienceEndsNanos;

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

    /** Waits a little for fresh gauges. If the database is slow, the scrape has the last known ones. */
    void refresh() {
        Future<?> reading;
        long patience;
        synchronized (this) {
            if (nextReading == null) {
                nextReading = reader.submit(this::read);
                patienceEndsNanos = System.nanoTime() + SCRAPE_PATIENCE.toNanos();
            }
            reading = nextReading;
            patience = patienceEndsNanos - System.nanoTime();
        }
        try {
            reading.get(patience, TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException late) {
            LOG.debug("The scrape has the last known gauges, as the database is away or slow", late);
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
        }
    }

    @PreDestroy
    void stop() {
        reader.shutdown();
    }

    private void read() {
        synchronized (this) {
            nextReading = null;
        }
        Map<String, List<MultiGauge.Row<?>>> rows = new HashMap<>();
        Feature.Gauges collector = (metric, description, job, value, labels) -> {
            gauges.computeIfAbsent(
                    metric,
                    name -> MultiGauge.builder(name).description(description).register(registry));
            rows.computeIfAbsent(metric, name -> new ArrayList<>())
                    .add(MultiGauge.Row.of(Tags.of(labels).and(LABEL, job), value));
        };
        for (Feature feature : features) {
            transactions.read(() -> jobs.using(feature.name())).forEach(job -> measure(feature, job, collector));
        }
        Set<String> live = Set.copyOf(transactions.read(jobs::names));
        gauges.forEach((metric, gauge) -> gauge.register(rows.getOrDefault(metric, List.of()), true));
        for (Meter meter : registry.getMeters()) {
            String job = meter.getId().getTag(LABEL);
            if (job != null && !live.contains(job)) {
                registry.remove(meter);
            }
        }
    }

    /** The job list names a job that cannot be read. It must not cost the others their metrics. */
    private void measure(Feature feature, String job, Feature.Gauges collector) {
        try {
            transactions.read(() -> {
                feature.measure(job, collector);
                return job;
            });
        } catch (RuntimeException fault) {
            if (StoreFaults.isOutage(fault)) {
                throw fault;
            }
            LOG.debug("The {} of job {} cannot be measured", feature.name(), job, fault);
        }
    }
}
