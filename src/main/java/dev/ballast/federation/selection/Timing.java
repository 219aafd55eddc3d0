package dev.ballast.federation.selection;

import java.util.List;

/**
 * Predicts how long clients take, and fits their iteration counts to one pace.
 *
 * @param calibration measured time over declared time, so that capacities may be declared in any one unit
 * @param typicalSecondsPerIteration stands in for a client that has declared nothing and reported nothing
 * @param paceSeconds the time that fitted iteration counts aim at
 */
public record Timing(Workload workload, double calibration, double typicalSecondsPerIteration, double paceSeconds) {
    private static final double PACE_QUANTILE = 0.5;
    private static final double DEADLINE_SHARE = 0.5;
    private static final int LARGEST_CUT = 4;
    private static final int LARGEST_RISE = 10;

    /** The pace is the median client's time at the job's iteration count, and leaves room before the deadline. */
    public static Timing of(Workload workload, List<Candidate> clients) {
        double calibration = Ranking.quantile(
                clients.stream()
                        .filter(client -> client.statistics().secondsPerIteration() > 0 && client.computeCapacity() > 0)
                        .mapToDouble(client -> client.statistics().secondsPerIteration()
                                * client.computeCapacity()
                                / workload.batchSize()),
                0.5,
                1);
        Timing known = new Timing(workload, calibration, 0, 0);
        double typical = Ranking.quantile(
                clients.stream().mapToDouble(known::secondsPerIteration).filter(seconds -> seconds > 0),
                0.5,
                DEADLINE_SHARE * workload.deadlineSeconds() / workload.iterations());
        Timing all = new Timing(workload, calibration, typical, 0);
        double pace = Ranking.quantile(clients.stream().mapToDouble(all::seconds), PACE_QUANTILE, 0);
        return all.atPace(Math.min(pace, DEADLINE_SHARE * workload.deadlineSeconds()));
    }

    /** For a client that joins a round under way: what is left of the pace, but at least half of it. */
    public Timing after(double elapsedSeconds) {
        return atPace(Math.max(paceSeconds - elapsedSeconds, paceSeconds / 2));
    }

    /** The count that fills the pace. A rise stops at one pass over the client's data. */
    int fittedIterations(Candidate client) {
        int base = workload.iterations();
        double fitting = (paceSeconds - workload.transferSeconds(client)) / secondsPerIteration(client);
        double onePass = Math.ceil(workload.samples(client) / workload.batchSize());
        double most = Math.min(mostIterations(), Math.max(base, onePass));
        return (int) Math.max(Math.ceil((double) base / LARGEST_CUT), Math.min(Math.rint(fitting), most));
    }

    int mostIterations() {
        return LARGEST_RISE * workload.iterations();
    }

    double seconds(Candidate client) {
        return seconds(client, workload.iterations());
    }

    double seconds(Candidate client, int iterations) {
        return workload.transferSeconds(client) + iterations * secondsPerIteration(client);
    }

    private double secondsPerIteration(Candidate client) {
        if (client.statistics().secondsPerIteration() > 0) {
            return client.statistics().secondsPerIteration();
        }
        return client.computeCapacity() > 0
                ? calibration * workload.batchSize() / client.computeCapacity()
                : typicalSecondsPerIteration;
    }

    private Timing atPace(double seconds) {
        return new Timing(workload, calibration, typicalSecondsPerIteration, seconds);
    }
}
