package dev.ballast.federation.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.ballast.federation.rules.Client;
import dev.ballast.federation.rules.ClientState;
import dev.ballast.federation.rules.Participation;
import dev.ballast.federation.selection.ClientStatistics;
import dev.ballast.platform.store.Documents;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.SqlParameterValue;
import org.springframework.stereotype.Component;

/** The table of clients. A round reads them by the hundred thousand, so they go through JDBC. */
@Component
public class ClientRows {
    private static final List<String> VALUES = List.of(
            "device_type",
            "compute_capacity",
            "bandwidth",
            "samples",
            "labels",
            "admitted",
            "state",
            "state_round",
            "online_since",
            "online_millis",
            "departures",
            "last_round",
            "counted",
            "reported_samples",
            "chosen",
            "reports",
            "waiting_since",
            "reported_round",
            "loss",
            "loss_rms",
            "seconds_per_iteration",
            "passed_over",
            "late_in_a_row");
    private static final String COLUMNS = String.join(", ", VALUES);
    private static final String SELECT = "select " + COLUMNS + ", id from federation_client where job = ?";
    private static final String INSERT = "insert into federation_client (" + COLUMNS + ", job, id) values ("
            + "?, ".repeat(VALUES.size() + 1) + "?)";
    private static final String UPDATE =
            "update federation_client set " + String.join(" = ?, ", VALUES) + " = ? where job = ? and id = ?";

    /** Many clients have the same labels, which are parsed once. */
    private static final LoadingCache<String, Map<String, String>> LABELS = Caffeine.newBuilder()
            .maximumSize(10_000)
            .build(text -> text.isEmpty()
                    ? Map.of()
                    : Documents.read(text, StoredLabels.class).labels());

    private final JdbcTemplate jdbc;

    private record StoredLabels(Map<String, String> labels) {}

    /** The clients in one state, on one side of the label filter. */
    public record Group(ClientState state, boolean admitted, int clients) {}

    ClientRows(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    public Optional<Client> find(String job, String id) {
        return jdbc.query(SELECT + " and id = ?", ClientRows::read, job, id).stream()
                .findAny();
    }

    List<Client> all(String job) {
        return jdbc.query(SELECT, ClientRows::read, job);
    }

    public List<Client> after(String job, String id, int limit) {
        return jdbc.query(SELECT + " and id > ? order by job, id limit ?", ClientRows::read, job, id, limit);
    }

    /** By id, those whose id has this part in any letter case. */
    public List<Client> matching(String job, String part, int skipped, int limit) {
        // No id has a NUL, and PostgreSQL refuses one.
        if (part.contains("\0")) {
            return List.of();
        }
        return jdbc.query(
                SELECT + " and position(? in lower(id)) > 0 order by job, id limit ? offset ?",
                ClientRows::read,
                job,
                part.toLowerCase(Locale.ROOT),
                limit,
                skipped);
    }

    /** Ordered by all the index's columns, or H2 would sort. */
    List<Client> eligible(String job, int round, int limit) {
        return jdbc.query(
                SELECT
                        + " and state = 'IDLE' and admitted = true and last_round < ?"
                        + " order by job, state, admitted, last_round, id limit ?",
                ClientRows::read,
                job,
                round,
                limit);
    }

    /** By id, those that keep being late and were chosen in this round or a later one. */
    public List<String> habituallyLate(String job, int sinceRound) {
        return jdbc
                .query(
                        "select id from federation_client where job = ? and late_in_a_row >= ? and last_round >= ? and admitted = true",
                        (row, number) -> row.getString(1),
                        job,
                        Client.HABITUALLY_LATE,
                        sinceRound)
                .stream()
                .sorted()
                .toList();
    }

    public List<Group> census(String job) {
        return jdbc.query(
                "select state, admitted, count(*) from federation_client where job = ? group by job, state, admitted",
                (row, number) -> new Group(ClientState.valueOf(row.getString(1)), row.getBoolean(2), row.getInt(3)),
                job);
    }

    public List<Participation.Bar> participation(String job) {
        return jdbc.query(
                "select counted, count(*) from federation_client where job = ? and admitted = true"
                        + " group by counted order by counted",
                (row, number) -> new Participation.Bar(row.getInt(1), row.getInt(2)),
                job);
    }

    void insert(String job, Collection<Client> clients) {
        write(INSERT, job, clients);
    }

    void update(String job, Collection<Client> clients) {
        write(UPDATE, job, clients);
    }

    private void write(String statement, String job, Collection<Client> clients) {
        jdbc.batchUpdate(
                statement, clients.stream().map(client -> values(job, client)).toList());
    }

    private static Object[] values(String job, Client client) {
        Client.Profile profile = client.profile();
        Client.Presence presence = client.presence();
        Client.Service service = client.service();
        ClientStatistics statistics = client.statistics();
        Client.PassedOver passedOver = client.passedOver();
        return new Object[] {
            new SqlParameterValue(Types.VARCHAR, profile.deviceType()),
            profile.computeCapacity(),
            profile.bandwidth(),
            new SqlParameterValue(Types.INTEGER, profile.samples()),
            profile.labels().isEmpty() ? "" : Documents.write(new StoredLabels(profile.labels())),
            client.admitted(),
            presence.state().name(),
            passedOver == null ? 0 : passedOver.round(),
            presence.onlineSince(),
            presence.onlineMillis(),
            presence.departures(),
            service.lastRound(),
            service.counted(),
            service.reportedSamples(),
            statistics.chosen(),
            statistics.reports(),
            statistics.waitingSince(),
            statistics.reportedRound(),
            statistics.loss(),
            statistics.lossRms(),
            statistics.secondsPerIteration(),
            new SqlParameterValue(Types.VARCHAR, passedOver == null ? null : passedOver.reason()),
            service.lateInARow(),
            job,
            client.id()
        };
    }

    /** By position in {@link #VALUES}, which is much quicker than by name. */
    private static Client read(ResultSet row, int number) throws SQLException {
        String passedOver = row.getString(22);
        return new Client(
                row.getString(24),
                new Client.Profile(
                        row.getString(1),
                        row.getDouble(2),
                        row.getDouble(3),
                        row.getObject(4, Integer.class),
                        LABELS.get(row.getString(5))),
                row.getBoolean(6),
                new Client.Presence(
                        ClientState.valueOf(row.getString(7)), row.getLong(9), row.getLong(10), row.getInt(11)),
                new Client.Service(row.getInt(12), row.getInt(13), row.getInt(14), row.getInt(23)),
                new ClientStatistics(
                        row.getInt(15),
                        row.getInt(16),
                        row.getInt(17),
                        row.getInt(18),
                        row.getDouble(19),
                        row.getDouble(20),
                        row.getDouble(21)),
                passedOver == null ? null : new Client.PassedOver(row.getInt(8), passedOver));
    }
}
