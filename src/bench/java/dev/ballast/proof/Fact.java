package dev.ballast.proof;

/** One thing that a client saw, or that was done to the servers. Times are those of {@link System#nanoTime()}. */
sealed interface Fact {
    /** A write with an id of its own. Without an acknowledgement it may or may not have happened. */
    record Write(String ledger, String id, boolean acknowledged, long at) implements Fact {}

    /** How often a later read found that write applied. */
    record Tally(String ledger, String id, long times) implements Fact {}

    /** An answer to a question that has only one, such as who has rank 2 in generation 5. */
    record Claim(String subject, String answer) implements Fact {}

    /** A value of a counter that never falls, read at some moment between two times. */
    record Reading(String counter, long value, long from, long to) implements Fact {}

    /** A reply that no correct server gives. */
    record Surprise(String what) implements Fact {}

    /** A request whose outcome its client did not learn. */
    record Cut(String request) implements Fact {}

    record Kill(String victim, long at) implements Fact {}
}
