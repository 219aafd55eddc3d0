package dev.ballast.federation.rules;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One federation's records, as its rules see them. The database holds them in the server, and memory in simulations. */
public interface FederationRecords {
    /** Those of the ids that are registered. */
    Map<String, Client> clients(Collection<String> ids);

    List<Client> allClients();

    /** Up to {@code limit} clients that are {@link Client#eligibleFor} the round, the longest unchosen first. */
    List<Client> eligible(int round, int limit);

    int countAdmitted();

    void addClients(List<Client> clients);

    void saveClients(Collection<Client> clients);

    Optional<Round> round(int number);

    /** Returns the round to go on with. Changes to it are kept without a further call. */
    Round addRound(Round round);

    Optional<Assignment> assignment(int round, String client);

    /** The assignments in the state TRAINING, of any round, by client. */
    List<Assignment> training();

    void addAssignments(List<Assignment> assignments);

    void saveAssignments(List<Assignment> assignments);
}
