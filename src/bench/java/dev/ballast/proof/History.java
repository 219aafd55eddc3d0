package dev.ballast.proof;

import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Records the facts of one run, and judges none. */
final class History {
    private final Queue<Fact> facts = new ConcurrentLinkedQueue<>();
    private final Map<String, Long> lastAcknowledged = new ConcurrentHashMap<>();

    void add(Fact fact) {
        facts.add(fact);
    }

    void write(String ledger, Object id, boolean acknowledged) {
        long now = System.nanoTime();
        add(new Fact.Write(ledger, id.toString(), acknowledged, now));
        if (acknowledged) {
            lastAcknowledged.merge(ledger, now, Math::max);
        }
    }

    void tally(String ledger, Object id, long times) {
        add(new Fact.Tally(ledger, id.toString(), times));
    }

    void claim(String subject, Object answer) {
        add(new Fact.Claim(subject, answer.toString()));
    }

    /** A value that a request begun at {@code from} has just returned. */
    void reading(String counter, long value, long from) {
        add(new Fact.Reading(counter, value, from, System.nanoTime()));
    }

    boolean hasWritesSince(long time, Set<String> ledgers) {
        return ledgers.stream().allMatch(ledger -> lastAcknowledged.getOrDefault(ledger, time) > time);
    }

    List<Fact> facts() {
        return List.copyOf(facts);
    }
}
