package dev.ballast.federation.rules;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Records for simulations. It hands out copies of clients, as the database does, so that a missing save shows. */
public final class MemoryRecords implements FederationRecords {
    private final Map<String, Client> clients = new TreeMap<>();
    private final List<Round> rounds = new ArrayList<>();
    private final Map<Integer, Map<String, Assignment>> assignments = new HashMap<>();

    @Override
    public Map<String, Client> clients(Collection<String> ids) {
        Map<String, Client> found = new LinkedHashMap<>();
        ids.stream().filter(clients::containsKey).forEach(id -> found.put(id, copy(clients.get(id))));
        return found;
    }

    @Override
    public List<Client> allClients() {
        return clients.values().stream().map(MemoryRecords::copy).toList();
    }

    @Override
    public List<Client> eligible(int round, int limit) {
        return clients.values().stream()
                .filter(client -> client.eligibleFor(round))
                .sorted(Comparator.comparingInt(Client::lastRound))
                .limit(limit)
                .map(MemoryRecords::copy)
                .toList();
    }

    @Override
    public int countAdmitted() {
        return (int) clients.values().stream().filter(Client::admitted).count();
    }

    @Override
    public void addClients(List<Client> added) {
        saveClients(added);
    }

    @Override
    public void saveClients(Collection<Client> changed) {
        changed.forEach(client -> clients.put(client.id(), copy(client)));
    }

    @Override
    public Optional<Round> round(int number) {
        return number < 1 || number > rounds.size() ? Optional.empty() : Optional.of(rounds.get(number - 1));
    }

    @Override
    public Round addRound(Round round) {
        rounds.add(round);
        return round;
    }

    @Override
    public Optional<Assignment> assignment(int round, String client) {
        return Optional.ofNullable(assignments.getOrDefault(round, Map.of()).get(client));
    }

    @Override
    public List<Assignment> training() {
        return clients.values().stream()
                .filter(client -> client.state() == ClientState.TRAINING)
                .flatMap(client -> assignment(client.lastRound(), client.id()).stream())
                .filter(assignment -> assignment.state() == AssignmentState.TRAINING)
                .toList();
    }

    List<Assignment> assignments(int round) {
        return List.copyOf(assignments.getOrDefault(round, Map.of()).values());
    }

    @Override
    public void addAssignments(List<Assignment> added) {
        for (Assignment assignment : added) {
            if (assignment(assignment.round(), assignment.client()).isPresent()) {
                throw new IllegalStateException("chosen twice: " + assignment);
            }
        }
        saveAssignments(added);
    }

    @Override
    public void saveAssignments(List<Assignment> changed) {
        changed.forEach(each -> assignments
                .computeIfAbsent(each.round(), round -> new TreeMap<>())
                .put(each.client(), each));
    }

    private static Client copy(Client client) {
        return new Client(
                client.id(),
                client.profile(),
                client.admitted(),
                client.presence(),
                client.service(),
                client.statistics(),
                client.passedOver());
    }
}
