package dev.ballast.federation.selection;

/**
 * What a client's assignments have taught. A figure that is not known is 0.
 *
 * @param reports the results that it sent, in time or late
 * @param waitingSince the round it was last chosen in, or else the one it registered in
 * @param reportedRound the round of its last result that had a loss
 * @param lossRms the root mean square of its per-sample losses in that round
 */
public record ClientStatistics(
        int chosen,
        int reports,
        int waitingSince,
        int reportedRound,
        double loss,
        double lossRms,
        double secondsPerIteration) {

    public static ClientStatistics startingAt(int round) {
        return new ClientStatistics(0, 0, round, 0, 0, 0, 0);
    }

    public ClientStatistics chosenIn(int round) {
        return new ClientStatistics(chosen + 1, reports, round, reportedRound, loss, lossRms, secondsPerIteration);
    }

    public ClientStatistics withLoss(int round, double mean, double rootMeanSquare) {
        return round < reportedRound
                ? this
                : new ClientStatistics(chosen, reports, waitingSince, round, mean, rootMeanSquare, secondsPerIteration);
    }

    /** The new speed gets half the weight, so that one disturbed round does not brand a client. */
    public ClientStatistics withReport(double measuredSecondsPerIteration) {
        double smoothed = secondsPerIteration == 0
                ? measuredSecondsPerIteration
                : (secondsPerIteration + measuredSecondsPerIteration) / 2;
        return new ClientStatistics(chosen, reports + 1, waitingSince, reportedRound, loss, lossRms, smoothed);
    }

    public boolean explored() {
        return reportedRound > 0;
    }
}
