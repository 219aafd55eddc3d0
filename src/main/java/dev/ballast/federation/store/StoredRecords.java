package dev.ballast.federation.store;

import dev.ballast.federation.rules.Assignment;
import dev.ballast.federation.rules.Client;
import dev.ballast.federation.rules.FederationRecords;
import dev.ballast.federation.rules.Round;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A federation's records in the database. */
record StoredRecords(
        String job, ClientRows clientRows, RoundRepository rounds, AssignmentRows assignments, int keptRounds)
        implements FederationRecords {

    @Override
    public Map<String, Client> clients(Collection<String> ids) {
        Map<String, Client> found = new LinkedHashMap<>();
        ids.forEach(id -> clientRows.find(job, id).ifPresent(client -> found.put(id, client)));
        return found;
    }

    @Override
    public List<Client> allClients() {
        return clientRows.all(job);
    }

    @Override
    public List<Client> eligible(int round, int limit) {
        return clientRows.eligible(job, round, limit);
    }

    @Override
    public int countAdmitted() {
        return clientRows.census(job).stream()
                .filter(ClientRows.Group::admitted)
                .mapToInt(ClientRows.Group::clients)
                .sum();
    }

    @Override
    public void addClients(List<Client> clients) {
        clientRows.insert(job, clients);
    }

    @Override
    public void saveClients(Collection<Client> clients) {
        clientRows.update(job, clients);
    }

    @Override
    public Optional<Round> round(int number) {
        return rounds.findById(new RoundKey(job, number));
    }

    @Override
    public Round addRound(Round round) {
        assignments.deleteUpTo(job, round.number() - keptRounds);
        return rounds.save(round);
    }

    @Override
    public Optional<Assignment> assignment(int round, String client) {
        return assignments.find(job, round, client);
    }

    @Override
    public List<Assignment> training() {
        return assignments.training(job);
    }

    @Override
    public void addAssignments(List<Assignment> added) {
        assignments.insert(job, added);
    }

    @Override
    public void saveAssignments(List<Assignment> changed) {
        assignments.update(job, changed);
    }
}
