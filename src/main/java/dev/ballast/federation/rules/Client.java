package dev.ballast.federation.rules;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.federation.selection.Candidate;
import dev.ballast.federation.selection.ClientStatistics;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A registered client. */
public final class Client {
    /** A client that is late this many times in a row is named. */
    public static final int HABITUALLY_LATE = 3;

    /** As it is stored: a speed that is not declared is 0. */
    public record Profile(
            @Nullable String deviceType,
            double computeCapacity,
            double bandwidth,
            @Nullable Integer samples,
            Map<String, String> labels) {
        /** Keeps predicted times finite. */
        private static final double SLOWEST = 1e-9;

        static Profile of(ClientInfo info) {
            return new Profile(
                    info.deviceType(),
                    speed(info.computeCapacity()),
                    speed(info.bandwidth()),
                    info.samples(),
                    requireNonNullElse(info.labels(), Map.of()));
        }

        public ClientInfo info() {
            return new ClientInfo(
                    deviceType,
                    computeCapacity > 0 ? computeCapacity : null,
                    bandwidth > 0 ? bandwidth : null,
                    samples,
                    labels);
        }

        private static double speed(@Nullable Double declared) {
            return declared == null || declared == 0 ? 0 : Math.max(declared, SLOWEST);
        }
    }

    /**
     * Its comings and goings.
     *
     * @param onlineMillis the length of all its past stays
     */
    public record Presence(ClientState state, long onlineSince, long onlineMillis, int departures) {
        /** The stay that a newcomer is credited with. */
        private static final long PRESUMED_MILLIS = Duration.ofMinutes(15).toMillis();

        Presence becoming(ClientState next, Instant now) {
            if (next == ClientState.OFFLINE) {
                return new Presence(next, 0, onlineMillis + presentStay(now), departures + 1);
            }
            long since = state == ClientState.OFFLINE ? now.toEpochMilli() : onlineSince;
            return new Presence(next, since, onlineMillis, departures);
        }

        double stayingSeconds(Instant now) {
            return (PRESUMED_MILLIS + onlineMillis + presentStay(now)) / 1000.0 / (departures + 1);
        }

        private long presentStay(Instant now) {
            return state == ClientState.OFFLINE ? 0 : Math.max(0, now.toEpochMilli() - onlineSince);
        }
    }

    /** Its part in rounds. The samples that it reported stand in for the size of its data when it declares none. */
    public record Service(int lastRound, int counted, int reportedSamples, int lateInARow) {}

    /** Why a round did not choose it. */
    public record PassedOver(int round, String reason) {}

    private final String id;
    private Profile profile;
    private boolean admitted;
    private Presence presence;
    private Service service;
    private ClientStatistics statistics;
    private @Nullable PassedOver passedOver;

    public Client(
            String id,
            Profile profile,
            boolean admitted,
            Presence presence,
            Service service,
            ClientStatistics statistics,
            @Nullable PassedOver passedOver) {
        this.id = id;
        this.profile = profile;
        this.admitted = admitted;
        this.presence = presence;
        this.service = service;
        this.statistics = statistics;
        this.passedOver = passedOver;
    }

    static Client newcomer(String id, Federation federation, Instant now) {
        return new Client(
                id,
                Profile.of(ClientInfo.NONE),
                federation.settings().admits(Map.of()),
                new Presence(ClientState.IDLE, now.toEpochMilli(), 0, 0),
                new Service(0, 0, 0, 0),
                ClientStatistics.startingAt(federation.round()),
                null);
    }

    public String id() {
        return id;
    }

    public Profile profile() {
        return profile;
    }

    /** Whether it passes the label filter. */
    public boolean admitted() {
        return admitted;
    }

    public Presence presence() {
        return presence;
    }

    public ClientState state() {
        return presence.state();
    }

    public Service service() {
        return service;
    }

    public int lastRound() {
        return service.lastRound();
    }

    public ClientStatistics statistics() {
        return statistics;
    }

    public @Nullable PassedOver passedOver() {
        return passedOver;
    }

    void passOver(PassedOver why) {
        passedOver = why;
    }

    boolean eligibleFor(int round) {
        return state() == ClientState.IDLE && admitted && lastRound() < round;
    }

    void describe(ClientInfo info, FederationSettings settings) {
        profile = Profile.of(info);
        admitted = settings.admits(profile.labels());
    }

    void become(ClientState next, Instant now) {
        presence = presence.becoming(next, now);
    }

    void assign(int round, Instant now) {
        become(ClientState.TRAINING, now);
        passedOver = null;
        service = new Service(round, service.counted(), service.reportedSamples(), service.lateInARow());
        statistics = statistics.chosenIn(round);
    }

    void missRound() {
        service = new Service(lastRound(), service.counted(), service.reportedSamples(), service.lateInARow() + 1);
    }

    boolean keepsBeingLate() {
        return service.lateInARow() >= HABITUALLY_LATE;
    }

    void learn(TrainingResult result, boolean counted, double secondsPerIteration) {
        service = new Service(
                lastRound(),
                service.counted() + (counted ? 1 : 0),
                Math.max(service.reportedSamples(), requireNonNullElse(result.samples(), 0)),
                counted ? 0 : service.lateInARow());
        statistics = statistics.withReport(secondsPerIteration);
        Double loss = result.loss();
        if (loss != null) {
            statistics =
                    statistics.withLoss(result.round(), loss, requireNonNullElse(result.lossRms(), Math.abs(loss)));
        }
    }

    /** The size of its data, as it declared it or else as it has reported it. */
    @Nullable
    Integer samples() {
        Integer declared = profile.samples();
        if ((declared == null || declared == 0) && service.reportedSamples() > 0) {
            return service.reportedSamples();
        }
        return declared;
    }

    Candidate candidate(Instant now) {
        return new Candidate(
                id,
                samples(),
                profile.computeCapacity(),
                profile.bandwidth(),
                presence.stayingSeconds(now),
                statistics);
    }
}
