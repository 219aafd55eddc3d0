package dev.ballast.federation.rules;

import java.time.Duration;
import java.util.Collection;
import java.util.List;

/** What a federation's rules ask of the world outside its records. */
public interface Effects {
    /** Sets the job's one deadline, which ends in {@link Rounds#deadlinePassed()}. */
    void setDeadline(Duration term);

    void cancelDeadline();

    /** Starts these clients' leases, which end in {@link Enrolment#lose}. */
    void watch(Collection<String> clients, Duration lease);

    void assigned(List<Assignment> assignments);

    void received(Receipt receipt);

    void dropped(int clients);

    void closed(RoundView round);

    /** Stops all timers, and tells all clients. */
    void ended();

    void record(String type, String message);
}
