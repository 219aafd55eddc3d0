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
    private final Places places;
    private final Explainer explainer;

    Enrolment(Federation federation, FederationRecords records, Effects effects, InstantSource clock, Places places) {
        this.federation = federation;
        this.records = records;
        this.effects = effects;
        this.clock = clock;
        this.places = places;
        this.explainer = new Explainer(federation, records);
    }

    /** Registers clients or updates them. One without info keeps what it said before. */
    public void register(Map<String, Optional<ClientInfo>> infos, int maxClients) {
        Map<String, Client> known = records.clients(infos.keySet());
        enrol(infos, known, maxClients);
        known.values().forEach(client -> hear(client, false));
        watch(infos.keySet());
    }

    /** Takes a framework's word for who is there and free: these clients, and no others. Work that is wanted goes on. */
    public void offer(Map<String, Optional<ClientInfo>> infos, int maxClients) {
        Map<String, Client> known =
                records.allClients().stream().collect(Collectors.toMap(Client::id, client -> client));
        enrol(infos, known, maxClients);
        records.training().forEach(assignment -> known.remove(assignment.client()));
        List<Client> changed = new ArrayList<>();
        for (Client client : known.values()) {
            if (become(client, infos.containsKey(client.id()) ? ClientState.IDLE : ClientState.OFFLINE)) {
                changed.add(client);
            }
        }
        records.saveClients(changed);
    }

    /**
     * Any sign of life revives a client, with its place if its work is still wanted.
     *
     * @param asking whether it asks for work, which shows that it has given up any that is no longer wanted
     */
    public void hear(Client client, boolean asking) {
        boolean returns = client.state() == ClientState.OFFLINE;
        Assignment unanswered = records.assignment(client.lastRound(), client.id())
                .filter(assignment -> !assignment.state().answered())
                .orElse(null);
        boolean wanted = unanswered != null && places.wanted(unanswered);
        if (unanswered != null && wanted && unanswered.state() == AssignmentState.DROPPED) {
            places.move(unanswered, unanswered.becoming(AssignmentState.TRAINING, null));
        }
        boolean busy = wanted || (unanswered != null && !asking && client.state() != ClientState.IDLE);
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
        drop(lost);
    }

    /** Holds all clients against a new label filter. Call it while the old one is still the job's. */
    void refilter(FederationSettings settings) {
        List<Client> clients = records.allClients();
        for (Client client : clients) {
            explainer.keepReason(client);
            client.describe(client.profile().info(), settings);
        }
        records.saveClients(clients);
    }

    /** Starts the leases again, which the job's end had stopped. */
    void watchAll() {
        watch(records.allClients().stream()
                .filter(client -> client.state() != ClientState.OFFLINE)
                .map(Client::id)
                .toList());
    }

    private void drop(List<Client> lost) {
        List<Assignment> given = lost.stream()
                .flatMap(client -> records.assignment(client.lastRound(), client.id()).stream())
                .filter(assignment -> assignment.state() == AssignmentState.TRAINING)
                .sorted(Comparator.comparing(Assignment::client))
                .toList();
        if (!given.isEmpty()) {
            given.forEach(assignment -> places.move(assignment, assignment.becoming(AssignmentState.DROPPED, null)));
            List<String> ids = given.stream().map(Assignment::client).toList();
            effects.dropped(ids.size());
            effects.record("CLIENTS_DROPPED", "Round " + federation.round() + " lost " + Words.naming("client", ids));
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
                explainer.keepReasonOfNewcomer(newcomer);
                newcomers.add(newcomer);
            } else if (info.isPresent() && !Client.Profile.of(info.get()).equals(client.profile())) {
                explainer.keepReason(client);
                client.describe(info.get(), federation.settings());
                changed.add(client);
            }
        });
        federation.register(newcomers.size());
        records.addClients(newcomers);
        records.saveClients(changed);
    }

    /** True when that changed anything. */
    private boolean become(Client client, ClientState state) {
        if (client.state() == state) {
            return false;
        }
        explainer.keepReason(client);
        client.become(state, clock.instant());
        return true;
    }

    private void watch(Collection<String> ids) {
        if (federation.settings().driver() == Driver.CLIENTS
                && !federation.state().ended()) {
            effects.watch(ids, federation.settings().clientLease());
        }
    }
}
