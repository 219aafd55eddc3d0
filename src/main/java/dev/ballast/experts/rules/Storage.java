package dev.ballast.experts.rules;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Where an {@link ExpertJob} reads the stored state of its job, as it comes to need it. */
public interface Storage {
    /**
     * The stored rows of one type with keys from {@code first} to {@code last}.
     *
     * @param parent the key of the row that they belong to, or 0 when they belong to the job itself
     */
    <V> Map<Long, V> rows(Class<V> type, long parent, long first, long last);

    /** The ids of the rearrangements that are staging or switching. */
    List<Long> inFlight();

    Optional<Instant> dueAt(TimerName timer);

    /** An id that no job has used. */
    long newRearrangementId();
}
