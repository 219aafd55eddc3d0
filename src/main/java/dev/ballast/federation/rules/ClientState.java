package dev.ballast.federation.rules;

import io.swagger.v3.oas.annotations.media.Schema;

/** Where a client stands. */
@Schema(name = "FederatedClientState")
public enum ClientState {
    IDLE,
    /** It holds an assignment, or has not said yet that it gave up one whose round has closed. */
    TRAINING,
    OFFLINE
}
