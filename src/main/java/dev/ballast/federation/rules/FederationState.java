package dev.ballast.federation.rules;

/** Where a federated job stands. */
public enum FederationState {
    /** For enough clients, or for the framework's next round. */
    WAITING,
    RUNNING,
    /** A round has completed, and its model has not been published yet. */
    AGGREGATING,
    PAUSED,
    FINISHED,
    FAILED;

    public boolean ended() {
        return this == FINISHED || this == FAILED;
    }
}
