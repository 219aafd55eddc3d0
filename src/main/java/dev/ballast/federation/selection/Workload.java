package dev.ballast.federation.selection;

/** What a round asks of a client. The model travels down and up once. */
public record Workload(int iterations, int batchSize, double modelMegabytes, double deadlineSeconds) {
    /** However slow the declared link, at least this share of a measured time is put down to training. */
    private static final double LEAST_TRAINING_SHARE = 0.1;

    private static final double SHORTEST_SECONDS = 1e-6;

    public double secondsPerIteration(Candidate client, double seconds, int iterationsDone) {
        double training = Math.max(seconds - transferSeconds(client), LEAST_TRAINING_SHARE * seconds);
        return Math.max(training, SHORTEST_SECONDS) / iterationsDone;
    }

    /** Oort's statistical utility: the samples that the iterations reach, times their loss. */
    public double utility(Candidate client, int iterationCount, double lossRms) {
        return Math.min(samples(client), (double) iterationCount * batchSize) * lossRms;
    }

    double samples(Candidate client) {
        return client.samples() == null ? (double) iterations * batchSize : client.samples();
    }

    double transferSeconds(Candidate client) {
        return client.bandwidth() > 0 ? 2 * 8 * modelMegabytes / client.bandwidth() : 0;
    }
}
