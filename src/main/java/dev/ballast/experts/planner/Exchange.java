package dev.ballast.experts.planner;

/** The unit for which a backend sends one copy of a token. */
public enum Exchange {
    /** All-gather or all-reduce: no byte depends on the placement. */
    NONE,
    /** One copy for each pick. */
    PICK,
    /** One copy for each rank that the token reaches. */
    RANK,
    /** One copy for each node that the token reaches. The rank with the sender's place there passes it on. */
    NODE;

    /** Whether several picks of a token can travel as one copy. */
    public boolean sharesCopies() {
        return this == RANK || this == NODE;
    }
}
