package dev.ballast.roster.rules.members;

/** What a heartbeat's reply asks of a member, beside its state. */
public enum Notice {
    NONE,
    /** A roll call waits for it. It confirms by sending this notice back. */
    CONFIRM,
    /** A roll call waits for others. */
    ROLL_CALL,
    /** It is named as hung. */
    HUNG,
    /** Another member is named as hung. */
    PEER_HUNG,
    /** It serves workers that have all ended, and should stop. */
    WORKERS_DONE
}
