package dev.ballast.job;

/** What a feature tells the job list and Prometheus. Each feature has one such bean. */
public interface Feature {
    /** As in {@link Scope#feature()} and the feature's path. */
    String name();

    /** Called in a read transaction, for a job that uses this feature. */
    FeatureStatus status(String job);

    /** Called in a read transaction for each job at each scrape, so that all replicas report the same values. */
    void measure(String job, Gauges gauges);

    /** Takes a scrape's values. A series that is not set again disappears. */
    interface Gauges {
        /** {@code labels} alternate names and values, and must come from a small fixed set. */
        void set(String metric, String description, String job, double value, String... labels);
    }
}
