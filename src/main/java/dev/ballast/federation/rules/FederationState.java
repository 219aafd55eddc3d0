package dev.ballast.federation.rules;

/** Where a federated job stands. */
public enum FederationState {
    /** For enough clients, or for the framework's next round. */
    WAITING,
    RUNNING,
    FINISHED,
    FAILED;

    boolean mayBecome(FederationState next) {
        return switch (this) {
            case WAITING -> next != WAITING;
            case RUNNING -> next != RUNNING;
            case FINISHED, FAILED -> false;
        };
    }

    public boolean ended() {
        return this == FINISHED || this == FAILED;
    }
}
