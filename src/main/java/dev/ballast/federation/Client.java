package dev.ballast.federation;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.selection.Candidate;
import dev.ballast.federation.selection.History;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A registered client. {@link ClientRows} stores it, since a round reads clients by the hundred thousand. */
final class Client {
    /** As it is stored: a figure that is not declared is 0. */
    record Profile(@Nullable String deviceType, double computeCapacity, double bandwidth, int samples, String labels) {
        /** Keeps predicted times finite. */
        private static final double SLOWEST = 1e-9;

        static Profile of(ClientInfo info) {
            return new Profile(
                    info.deviceType(),
                    speed(info.computeCapacity()),
                    speed(info.bandwidth()),
                    requireNonNullElse(info.samples(), 0),
                    Labels.write(requireNonNullElse(info.labels(), Map.of())));
        }

        ClientInfo info() {
            return new ClientInfo(
                    deviceType,
                    computeCapacity > 0 ? computeCapacity : null,
                    bandwidth > 0 ? bandwidth : null,
                    samples > 0 ? samples : null,
                    Labels.read(labels));
        }

        private static double speed(@Nullable Double declared) {
            return declared == null || declared == 0 ? 0 : Math.max(declared, SLOWEST);
        }
    }

    /**
     * Its comings and goings.
     *
     * @param round the latest round when the state began
     * @param onlineMillis the length of all its past stays
     */
    record Presence(ClientState state, int round, long onlineSince, long onlineMillis, int departures) {
        /** The stay that a newcomer is credited with. */
        private static final long PRESUMED_MILLIS = Duration.ofMinutes(15).toMillis();

        Presence becoming(ClientState next, int latestRound, Instant now) {
            if (next == ClientState.OFFLINE) {
                return new Presence(next, latestRound, 0, onlineMillis + presentStay(now), departures + 1);
            }
            long since = state == ClientState.OFFLINE ? now.toEpochMilli() : onlineSince;
            return new Presence(next, latestRound, since, onlineMillis, departures);
        }

        double stayingSeconds(Instant now) {
            return (PRESUMED_MILLIS + onlineMillis + presentStay(now)) / 1000.0 / (departures + 1);
        }

        private long presentStay(Instant now) {
            return state == ClientState.OFFLINE ? 0 : Math.max(0, now.toEpochMilli() - onlineSince);
        }
    }

    /** Its part in rounds. The samples that it reported stand in for the size of its data when it declares none. */
    record Service(int lastRound, int counted, int reportedSamples) {}

    private final String id;
    private Profile profile;
    private boolean admitted;
    private Presence presence;
    private Service service;
    private History history;

    Client(String id, Profile profile, boolean admitted, Presence presence, Service service, History history) {
        this.id = id;
        this.profile = profile;
        this.admitted = admitted;
        this.presence = presence;
        this.service = service;
        this.history = history;
    }

    static Client newcomer(String id, Federation federation, Instant now) {
        return new Client(
                id,
                Profile.of(ClientInfo.NONE),
                federation.settings().admits(Map.of()),
                new Presence(ClientState.IDLE, federation.round(), now.toEpochMilli(), 0, 0),
                new Service(0, 0, 0),
                History.startingAt(federation.round()));
    }

    String id() {
        return id;
    }

    Profile profile() {
        return profile;
    }

    /** Whether it passes the label filter. */
    boolean admitted() {
        return admitted;
    }

    Presence presence() {
        return presence;
    }

    ClientState state() {
        return presence.state();
    }

    Service service() {
        return service;
    }

    int lastRound() {
        return service.lastRound();
    }

    History history() {
        return history;
    }

    boolean eligibleFor(int round) {
        return state() == ClientState.IDLE && admitted && lastRound() < round;
    }

    /** True when that changed anything. */
    boolean describe(ClientInfo info, FederationSettings settings) {
        Profile next = Profile.of(info);
        boolean passes = settings.admits(requireNonNullElse(info.labels(), Map.of()));
        boolean changed = !next.equals(profile) || passes != admitted;
        profile = next;
        admitted = passes;
        return changed;
    }

    /** True when that changed anything. */
    boolean become(ClientState next, int latestRound, Instant now) {
        if (next == state()) {
            return false;
        }
        presence = presence.becoming(next, latestRound, now);
        return true;
    }

    void assign(int round, Instant now) {
        become(ClientState.TRAINING, round, now);
        service = new Service(round, service.counted(), service.reportedSamples());
        history = history.chosenIn(round);
    }

    void learn(TrainingResult result, boolean counted, double secondsPerIteration) {
        service = new Service(
                lastRound(),
                service.counted() + (counted ? 1 : 0),
                Math.max(service.reportedSamples(), requireNonNullElse(result.samples(), 0)));
        history = history.withReport(secondsPerIteration);
        Double loss = result.loss();
        if (loss != null) {
            history = history.withLoss(result.round(), loss, requireNonNullElse(result.lossRms(), Math.abs(loss)));
        }
    }

    Candidate candidate(Instant now) {
        return new Candidate(
                id,
                profile.samples() > 0 ? profile.samples() : service.reportedSamples(),
                profile.computeCapacity(),
                profile.bandwidth(),
                presence.stayingSeconds(now),
                history);
    }
}
