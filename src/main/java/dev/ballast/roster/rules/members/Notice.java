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
    /** Likewise, but its steps are only inferred, so it may be doing other work. */
    STALLED,
    /** Another member is named as hung. */
    PEER_HUNG,
    /** It serves workers that have all ended, and should stop. */
    WORKERS_DONE,
    /** The generation drains. The member says at which step its program could stop, and holds it there. */
    DRAIN,
    /** All have agreed on `stopStep`, at which the program saves and stops. */
    SAVE,
    /** The generation drains, but some program cannot stop at an agreed step, so each is signalled. */
    STOP
}
