package dev.ballast.experts.store;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.rules.Delivery;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Documents;
import dev.ballast.platform.timers.Timers;
import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.transactions.Transactions;
import java.time.Clock;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;

/** Loads and saves expert jobs. */
@Service
public class ExpertStore {
    /** Skipped triggers, dry runs and cycles' proposals each have a quota, so that none pushes out another or the real history. */
    private static final int UNSTARTED_KEPT = 20;

    private final Transactions transactions;
    private final JdbcTemplate jdbc;
    private final Timers timers;
    private final Clock clock;
    private final Map<DeliveryMode, Delivery> deliveries = new EnumMap<>(DeliveryMode.class);
    private final Map<Class<?>, RowMapping<?>> mappings = new LinkedHashMap<>();
    private final GroupCommit<Function<ExpertJob, ?>, Object> queries;

    ExpertStore(
            Transactions transactions,
            JdbcTemplate jdbc,
            Timers timers,
            Clock clock,
            List<Delivery> deliveries,
            List<RowMapping<?>> deliveryMappings) {
        this.transactions = transactions;
        this.jdbc = jdbc;
        this.timers = timers;
        this.clock = clock;
        deliveries.forEach(delivery -> this.deliveries.put(delivery.mode(), delivery));
        Stream.concat(SharedMappings.ALL.stream(), deliveryMappings.stream())
                .forEach(mapping -> mappings.put(mapping.type(), mapping));
        this.queries = GroupCommit.ofReads(transactions, scope -> {
            ExpertJob job = load(scope.job());
            return query -> requireNonNull(query.apply(job));
        });
    }

    /** For a question that all ranks ask at once. It shares its copy of the job, so it must change nothing. */
    @SuppressWarnings("unchecked")
    public <T> T readInGroup(String name, Function<ExpertJob, T> query) {
        return (T) queries.submit(ExpertJob.scope(name), query);
    }

    /** Answers a question about a job from one set of commits. What the query changes is dropped. */
    public <T> T read(String name, Function<ExpertJob, T> query) {
        return transactions.read(() -> query.apply(load(name)));
    }

    /** Call it in a transaction. */
    public List<String> names() {
        return jdbc.query("select job from expert_job", (row, index) -> row.getString(1));
    }

    /** Up to {@code count} rearrangements with ids below {@code before}, newest first. Call it in a transaction. */
    public List<Rearrangement> history(ExpertJob job, long before, int count) {
        return jdbc.query(
                "select * from rearrangement where job = ? and id < ? order by id desc fetch first ? rows only",
                (row, index) -> SharedMappings.REARRANGEMENTS.reader().apply(new StoredRow(row, job.settings())),
                job.name(),
                before,
                count);
    }

    ExpertJob load(String name) {
        Scope scope = ExpertJob.scope(name);
        return open(name, findHead(name).orElseThrow(scope::undeclared));
    }

    Optional<ExpertJob.Head> findHead(String name) {
        return jdbc
                .query(
                        "select * from expert_job where job = ?",
                        (row, index) -> SharedMappings.head(
                                new StoredRow(row, Documents.read(row.getString("settings"), ExpertSettings.class))),
                        name)
                .stream()
                .findAny();
    }

    ExpertJob open(String name, ExpertJob.Head head) {
        // The database keeps microseconds, and a time must read back as it was written.
        Instant now = clock.instant().truncatedTo(ChronoUnit.MICROS);
        return new ExpertJob(
                name, now, head, rows(name, head.settings()), mode -> requireNonNull(deliveries.get(mode)));
    }

    void save(ExpertJob job) {
        JobRows rows = rows(job.name(), job.settings());
        ExpertJob.Head head = job.head();
        if (!head.equals(job.storedHead())) {
            rows.upsert("expert_job", List.of("job"), Map.of(List.of(job.name()), SharedMappings.columns(head)));
        }
        for (Class<?> type : mappings.keySet()) {
            job.tables().stream()
                    .filter(table -> table.type() == type && !table.changes().isEmpty())
                    .forEach(rows::write);
        }
        if (!job.table(RearrangementPlan.class).changes().isEmpty()) {
            int history = job.settings().history();
            deleteOld(job, "state = 'SKIPPED'", Math.min(history, UNSTARTED_KEPT));
            deleteOld(job, "state = 'PROPOSED' and cause = 'AUTO'", Math.min(history, UNSTARTED_KEPT));
            deleteOld(job, "state = 'PROPOSED' and cause <> 'AUTO'", Math.min(history, UNSTARTED_KEPT));
            deleteOld(job, "state not in ('SKIPPED', 'PROPOSED')", history);
        }
    }

    /** Spares those in flight or pinned, and the two that ranks may still ask about. */
    private void deleteOld(ExpertJob job, String condition, int kept) {
        ExpertJob.Head head = job.head();
        jdbc.update(
                "delete from rearrangement where job = ? and not pinned and id not in (?, ?) and state not in ('STAGING', 'SWITCHING') and "
                        + condition + " and id <= (select id from rearrangement where job = ? and " + condition
                        + " order by id desc offset ? rows fetch first row only)",
                job.name(),
                requireNonNullElse(head.liveRearrangement(), 0L),
                requireNonNullElse(head.latestRearrangement(), 0L),
                job.name(),
                kept);
    }

    private JobRows rows(String name, ExpertSettings settings) {
        return new JobRows(jdbc, timers, mappings, name, settings);
    }
}
