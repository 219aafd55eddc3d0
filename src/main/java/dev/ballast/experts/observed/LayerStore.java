package dev.ballast.experts.observed;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.experts.model.ExpertJobs;
import dev.ballast.experts.model.Matrices;
import dev.ballast.experts.model.MindieSettings;
import dev.ballast.experts.planner.mindie.MindieMode;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Clock;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.SqlParameterValue;
import org.springframework.stereotype.Component;

/** Stores the watched layers. Every report touches them, so they go through JDBC in bulk. */
@Component
class LayerStore {
    private static final String UPDATE = """
            update observed_layer set held = ?, traffic = ?, reported = ?, rounds = ?, opened_at = ?, reported_at = ?,
                quiet_since = ?, target = ?, rearrangement = ?, confirmed = ?, attempts = ?, offer_serial = ?,
                offer_round = ?, offered_at = ?
            where job = ? and layer = ?""";

    private static final String INSERT = """
            insert into observed_layer (held, traffic, reported, rounds, opened_at, reported_at, quiet_since, target,
                rearrangement, confirmed, attempts, offer_serial, offer_round, offered_at, job, layer)
            values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""";

    private final JdbcTemplate jdbc;
    private final ExpertJobs jobs;
    private final Clock clock;

    LayerStore(JdbcTemplate jdbc, ExpertJobs jobs, Clock clock) {
        this.jdbc = jdbc;
        this.jobs = jobs;
        this.clock = clock;
    }

    /** A layer that was never stored starts from the live placement. */
    SortedMap<Integer, WatchedLayer> get(ExpertJob job, Collection<Integer> numbers) {
        SortedMap<Integer, WatchedLayer> layers = new TreeMap<>();
        if (numbers.isEmpty()) {
            return layers;
        }
        select(job, "and layer between ? and ?", Collections.min(numbers), Collections.max(numbers))
                .forEach(layer -> layers.put(layer.number(), layer));
        layers.keySet().retainAll(numbers);
        if (layers.size() < numbers.size()) {
            int[][] live = jobs.live(job).placement();
            int ranks = job.settings().ranks();
            Instant now = clock.instant();
            for (int number : numbers) {
                layers.computeIfAbsent(
                        number,
                        key -> new WatchedLayer(
                                key, ranks, live[key], noTraffic(job), new Round(ranks, new BitSet(), 0, now, now)));
            }
        }
        return layers;
    }

    Collection<WatchedLayer> all(ExpertJob job) {
        return get(job, Arrays.stream(job.settings().moeLayers()).boxed().collect(Collectors.toSet()))
                .values();
    }

    List<WatchedLayer> offeredAfter(ExpertJob job, long serial) {
        return select(job, "and rearrangement is not null and offer_serial > ?", serial);
    }

    List<WatchedLayer> inFlight(ExpertJob job, long rearrangement) {
        return select(job, "and rearrangement = ?", rearrangement);
    }

    /** For each layer that a rearrangement still waits for, the ranks that have confirmed it. */
    List<BitSet> confirmations(long rearrangement) {
        return jdbc.query(
                "select confirmed from observed_layer where rearrangement = ?",
                (row, index) -> BitSet.valueOf(row.getBytes(1)),
                rearrangement);
    }

    @Nullable
    Long newestInFlight(ExpertJob job) {
        return jdbc.queryForObject(
                "select max(rearrangement) from observed_layer where job = ?", Long.class, job.name());
    }

    /** No lower than the time, so that a relay's cursor holds even if the job is deleted and declared again. */
    long nextSerial(ExpertJob job) {
        Long last = jdbc.queryForObject(
                "select coalesce(max(offer_serial), 0) from observed_layer where job = ?", Long.class, job.name());
        return Math.max(requireNonNull(last) + 1, clock.millis());
    }

    void save(ExpertJob job, Collection<WatchedLayer> layers) {
        List<Object[]> rows = layers.stream().map(layer -> columns(job, layer)).toList();
        int[] updated = jdbc.batchUpdate(UPDATE, rows);
        List<Object[]> fresh = IntStream.range(0, rows.size())
                .filter(index -> updated[index] == 0)
                .mapToObj(rows::get)
                .toList();
        jdbc.batchUpdate(INSERT, fresh);
    }

    private List<WatchedLayer> select(ExpertJob job, String condition, Object... values) {
        return jdbc.query(
                "select * from observed_layer where job = ? " + condition + " order by layer",
                (row, index) -> read(job, row),
                Stream.concat(Stream.of(job.name()), Stream.of(values)).toArray());
    }

    private static Object[] columns(ExpertJob job, WatchedLayer layer) {
        Round round = layer.round();
        Flight flight = layer.flight();
        int[] target = layer.target();
        return new Object[] {
            Matrices.pack(new int[][] {layer.held()}),
            Matrices.pack(layer.traffic()),
            round.reported().toByteArray(),
            round.completed(),
            stamp(round.openedAt()),
            stamp(round.reportedAt()),
            stamp(layer.quietSince()),
            new SqlParameterValue(Types.BINARY, target == null ? null : Matrices.pack(new int[][] {target})),
            new SqlParameterValue(Types.BIGINT, flight == null ? null : flight.rearrangement()),
            flight == null ? new byte[0] : flight.confirmed().toByteArray(),
            flight == null ? 0 : flight.attempts(),
            layer.lastSerial(),
            flight == null ? 0 : flight.round(),
            stamp(flight == null ? null : flight.offeredAt()),
            job.name(),
            layer.number()
        };
    }

    private static WatchedLayer read(ExpertJob job, ResultSet row) throws SQLException {
        int ranks = job.settings().ranks();
        Round round = new Round(
                ranks,
                BitSet.valueOf(row.getBytes("reported")),
                row.getLong("rounds"),
                requireNonNull(instant(row, "opened_at")),
                requireNonNull(instant(row, "reported_at")));
        long[][] traffic = Matrices.unpack(row.getBytes("traffic"));
        byte[] target = row.getBytes("target");
        Instant offeredAt = instant(row, "offered_at");
        Flight flight = offeredAt == null
                ? null
                : new Flight(
                        row.getLong("rearrangement"),
                        BitSet.valueOf(row.getBytes("confirmed")),
                        row.getInt("attempts"),
                        row.getLong("offer_round"),
                        offeredAt);
        return new WatchedLayer(
                        row.getInt("layer"),
                        ranks,
                        Matrices.unpackInts(row.getBytes("held"))[0],
                        // A change of mode may call for other rows.
                        traffic.length == trafficRows(job) ? traffic : noTraffic(job),
                        round)
                .resume(
                        instant(row, "quiet_since"),
                        target == null ? null : Matrices.unpackInts(target)[0],
                        flight,
                        row.getLong("offer_serial"));
    }

    private static int trafficRows(ExpertJob job) {
        MindieSettings mindie = job.settings().mindie();
        return mindie != null && mindie.mode() == MindieMode.A2A
                ? job.settings().ranks()
                : 1;
    }

    private static long[][] noTraffic(ExpertJob job) {
        return new long[trafficRows(job)][job.settings().experts()];
    }

    private static SqlParameterValue stamp(@Nullable Instant at) {
        return new SqlParameterValue(Types.TIMESTAMP_WITH_TIMEZONE, at == null ? null : at.atOffset(ZoneOffset.UTC));
    }

    private static @Nullable Instant instant(ResultSet row, String column) throws SQLException {
        OffsetDateTime at = row.getObject(column, OffsetDateTime.class);
        return at == null ? null : at.toInstant();
    }
}
