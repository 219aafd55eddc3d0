package dev.ballast.experts.loads;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Documents;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What is remembered of one rank's process, to tell a retry from a restart. */
final class Sender {
    private static final int INCARNATIONS_KEPT = 32;

    private final int rank;
    private final boolean stored;
    private @Nullable String incarnation;

    /** Newest first, as JSON. Only a restart needs to read it. */
    private String superseded;

    private SeenSequences sequences;

    Sender(int rank) {
        this(rank, false, null, "[]", new SeenSequences());
    }

    Sender(int rank, boolean stored, @Nullable String incarnation, String superseded, SeenSequences sequences) {
        this.rank = rank;
        this.stored = stored;
        this.incarnation = incarnation;
        this.superseded = superseded;
        this.sequences = sequences;
    }

    /** Whether the claim comes from a process that takes this one's place. Refuses one whose own place was taken. */
    boolean isReplacedBy(@Nullable String claim) {
        if (claim == null || claim.equals(incarnation)) {
            return false;
        }
        if (Documents.readList(superseded, String.class).contains(claim)) {
            throw Refusal.conflict(
                    "incarnation '%s' of %s was superseded by '%s'; stop the older process",
                    claim, rank < 0 ? "the sender" : "rank " + rank, incarnation);
        }
        return incarnation != null;
    }

    void become(String next) {
        if (incarnation != null && !incarnation.equals(next)) {
            Stream<String> earlier = Documents.readList(superseded, String.class).stream();
            superseded = Documents.write(Stream.concat(Stream.of(incarnation), earlier)
                    .limit(INCARNATIONS_KEPT)
                    .toList());
            sequences = new SeenSequences();
        }
        incarnation = next;
    }

    int rank() {
        return rank;
    }

    boolean stored() {
        return stored;
    }

    @Nullable
    String incarnation() {
        return incarnation;
    }

    String superseded() {
        return superseded;
    }

    SeenSequences sequences() {
        return sequences;
    }
}
