package dev.ballast.federation.rules;

import dev.ballast.federation.rules.FederationSettings.Driver;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The rules by which clients come, go and come back. Call {@link Rounds#advance()} afterwards. */
public final class Enrolment {
    private final Federation federation;
    private final FederationRecords records;
    private final Effects effects;
    private final InstantSource clock;
    private final Rounds rounds;

    Enrolment(Federation federation, FederationRecords records, Effects effects, InstantSource clock, Rounds rounds) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
        this.rounds = rounds;
    }

    /** Registers clients or updates them. One without info keeps what it said before. */
    public void register(Map<String, Optional<ClientInfo>> infos, int maxClients) {
        Map<String, Client> known = records.clients(infos.keySet());
        enrol(infos, known, maxClients);
        known.values().forEach(client -> hear(client, false));
        watch(infos.keySet());
    }

    /** Takes a framework's word for who is there and free: these clients, and no others. */
    public void offer(Map<String, Optional<ClientInfo>> infos, int maxClients) {
        Map<String, Client> known =
                records.allClients().stream().collect(Collectors.toMap(Client::id, client -> client));
        enrol(infos, known, maxClients);
        List<Client> changed = new ArrayList<>();
        for (Client client : known.values()) {
            if (become(client, infos.containsKey(client.id()) ? ClientState.IDLE : ClientState.OFFLINE)) {
                changed.add(client);
            }
        }
        records.saveClients(changed);
    }

    /**
     * Any sign of life revives a client, with its place in the open round if it had one.
     *
     * @param asking whether it asks for work, which shows that it has given up any from a closed round
     */
    public void hear(Client client, boolean asking) {
        boolean returns = client.state() == ClientState.OFFLINE;
        Assignment unanswered = records.assignment(client.lastRound(), client.id())
                .filter(assignment -> !assignment.state().answered())
                .orElse(null);
        Round round = rounds.current()
                .filter(open -> open.number() == client.lastRound())
                .orElse(null);
        if (round != null && unanswered != null && unanswered.state() == AssignmentState.DROPPED) {
            rounds.move(round, unanswered, AssignmentState.TRAINING, null);
        }
        boolean busy = unanswered != null && (round != null || (!asking && client.state() != ClientState.IDLE));
        if (become(client, busy ? ClientState.TRAINING : ClientState.IDLE)) {
            records.saveClients(List.of(client));
        }
        if (returns) {
            watch(List.of(client.id()));
        }
    }

    /** The clients fell silent or left. */
    public void lose(Collection<String> ids) {
        List<Client> lost = new ArrayList<>();
        for (Client client : records.clients(ids).values()) {
            if (become(client, ClientState.OFFLINE)) {
                lost.add(client);
            }
        }
        records.saveClients(lost);
        rounds.current().ifPresent(round -> drop(round, lost));
    }

    /** Holds all clients against the label filter again. */
    public void refilter() {
        List<Client> changed = new ArrayList<>();
        for (Client client : records.allClients()) {
            if (client.describe(client.profile().info(), federation.settings())) {
                changed.add(client);
            }
        }
        records.saveClients(changed);
    }

    private void drop(Round round, List<Client> lost) {
        List<Assignment> given = lost.stream()
                .filter(client -> client.lastRound() == round.number())
                .flatMap(client -> records.assignment(round.number(), client.id()).stream())
                .filter(assignment -> assignment.state() == AssignmentState.TRAINING)
                .sorted(Comparator.comparing(Assignment::client))
                .toList();
        if (!given.isEmpty()) {
            given.forEach(assignment -> rounds.move(round, assignment, AssignmentState.DROPPED, null));
            List<String> ids = given.stream().map(Assignment::client).toList();
            effects.dropped(ids.size());
            effects.record("CLIENTS_DROPPED", "Round " + round.number() + " lost " + Words.naming("client", ids));
        }
    }

    private void enrol(Map<String, Optional<ClientInfo>> infos, Map<String, Client> known, int maxClients) {
        long total = federation.registered()
                + infos.keySet().stream().filter(id -> !known.containsKey(id)).count();
        if (total > Math.max(maxClients, federation.registered())) {
            throw Refusal.invalid(
                    "job '%s' would have %d clients, and the limit is %d; raise ballast.federation.max-clients",
                    federation.job(), total, maxClients);
        }
        List<Client> newcomers = new ArrayList<>();
        List<Client> changed = new ArrayList<>();
        infos.forEach((id, info) -> {
            Client client = known.get(id);
            if (client == null) {
                Client newcomer = Client.newcomer(id, federation, clock.instant());
                newcomer.describe(info.orElse(ClientInfo.NONE), federation.settings());
                newcomers.add(newcomer);
            } else if (info.isPresent() && client.describe(info.get(), federation.settings())) {
                changed.add(client);
            }
        });
        federation.register(newcomers.size());
        records.addClients(newcomers);
        records.saveClients(changed);
    }

    private boolean become(Client client, ClientState state) {
        return client.become(state, federation.round(), clock.instant());
    }

    private void watch(Collection<String> ids) {
        if (federation.settings().driver() == Driver.CLIENTS
                && !federation.state().ended()) {
            effects.watch(ids, federation.settings().clientLease());
        }
    }
}
